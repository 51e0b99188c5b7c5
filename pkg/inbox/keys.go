package inbox

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

// key is one thing that the keyboard can do. The help lists them all from here.
type key struct {
	strokes string // as Bubble Tea names them, with spaces between
	shown   string
	hint    string // its word in the footer, if it has one
	help    string
}

// binding is a key with what it does now.
type binding struct {
	key
	do func() tea.Cmd
}

func (k key) runs(do func() tea.Cmd) binding { return binding{k, do} }

func (k key) does(do func()) binding {
	return k.runs(func() tea.Cmd {
		do()
		return nil
	})
}

// as changes the key's word in the footer.
func (k key) as(hint string) key {
	k.hint = hint
	return k
}

func (k key) matches(stroke string) bool { return slices.Contains(strings.Fields(k.strokes), stroke) }

var (
	keyNextTab  = key{"ctrl+l tab", "Ctrl-L, Tab", "", "next tab (or click it)"}
	keyPrevTab  = key{"ctrl+h shift+tab", "Ctrl-H, Shift-Tab", "", "previous tab"}
	keyDown     = key{"j down", "j, ↓", "", "next row (or click it), or scroll down"}
	keyUp       = key{"k up", "k, ↑", "", "previous row, or scroll up"}
	keyFirst    = key{"home", "Home", "", "first row, or the top"}
	keyLast     = key{"end G", "End, G", "", "last row, or the end"}
	keyPageDown = key{"pgdown ctrl+d space", "PgDn, Ctrl-D, Space", "", "scroll the description down (or use the wheel)"}
	keyPageUp   = key{"pgup ctrl+u", "PgUp, Ctrl-U", "", "scroll the description up"}
	keyBlocked  = key{"b", "b", "", "go to Blocked work, and back again"}
	keyRetained = key{"!", "!", "", "list retained answers"}
	keyNew      = key{"n", "n", "new ticket", "file a ticket"}
	keyRefresh  = key{"r", "r", "", "refresh"}
	keyHelp     = key{"? f1", "?", "help", "this list (F1 in an editor)"}
	keyBack     = key{"esc", "Esc", "back", "step back"}
	keyQuit     = key{"q", "q", "", "quit, or close a dialog (Ctrl-C quits from anywhere)"}

	keyOpen   = key{"enter", "Enter", "open", "open the ticket"}
	keyCopyID = key{"Y", "Y", "copy id", "copy its id"}
	keyFollow = key{"f", "f", "follow", "follow it, or stop"}
	keyTalk   = key{"t", "t", "talk", "talk to its owner"}
	keyLinks  = key{"i", "i", "links", "list its issue references and web links"}

	keyAnswer  = key{"a", "a", "answer", "answer the question"}
	keyOption  = key{"1 2 3 4 5 6 7 8 9", "1-9", "option", "start an answer with that option"}
	keyCommand = key{"e", "e", "command", "open the item's command"}
	keyDefer   = key{"d", "d", "defer", "defer it until a time"}
	keyRecall  = key{"u", "u", "bring back", "bring a deferred item back now"}
	keyDismiss = key{"x", "x", "dismiss", "dismiss a notice"}
	keyReview  = key{"v", "v", "", "show what is in agent review, and back again"}

	keyRun         = key{"enter", "Enter", "run", "run exactly this text, once"}
	keyCopyCommand = key{"C", "C", "copy command", "copy the command"}

	keySearch   = key{"/", "/", "search", "search causes, owners and affected tickets"}
	keyAffected = key{"enter", "Enter", "affected", "list the blocker and all that it affects; again opens a ticket"}
	keyAuthor   = key{"a", "a", "author", "talk to the ticket's author"}

	keyAttach = key{"A", "A", "attach (Ctrl-Z leaves)", "attach to the seat's terminal; Ctrl-Z comes back"}

	keyNextPart = key{"l right tab ctrl+l", "l, →, Tab", "", "next part: request, diff, review, gate log, timeline"}
	keyPrevPart = key{"h left shift+tab ctrl+h", "h, ←, Shift-Tab", "", "previous part"}
	keyPart     = key{"1 2 3 4 5", "1-5", "part", "go to that part (or click it)"}

	keyPreview = key{"enter", "Enter", "preview", "preview the title, status, author and description"}
	keyBrowse  = key{"o", "o", "browser", "open it in the browser"}
	keyReload  = key{"r", "r", "reload", "reload a preview"}
	keyToLinks = key{"i", "i", "links", "go back from a preview"}

	keyCheck = key{"enter", "Enter", "check", "check the queue; show the answer, the error and the present state"}
	keyRetry = key{"R", "R", "retry", "check again, and send it if the ticket is unchanged and still waits"}
	keyGo    = key{"g", "g", "ticket", "open the ticket, or its one successor"}
	keyReuse = key{"C", "C", "copy answer", "copy the answer, as for a question that has changed"}
	keyDrop  = key{"x", "x", "drop", "drop the local copy, and nothing else"}

	keySend    = key{"enter ctrl+s", "Enter", "send", "send the text"}
	keyNewline = key{"ctrl+j alt+enter shift+enter", "Ctrl-J", "new line", "start a new line (Alt-Enter too)"}
	keyFile    = key{"ctrl+s", "Ctrl-S", "file", "file a new ticket, in which Enter starts a new line"}
	keyLeave   = key{"esc", "Esc", "close", "close the editor and keep the text"}
	keyEditing = key{"", "Ctrl-A E W U K H", "", "line start, line end; delete a word, to the start, to the end, a character"}
)

// help is the scrolling list of every key.
type help struct{ pager }

func (h *help) keys(m *model) []binding {
	return append(h.pager.keys(), keyHelp.as("").does(m.pop))
}

func (h *help) draw(m *model, f *frame, r rect) {
	h.pager.draw(m, f, r, f.heading.of("Keys"), "keys", func(d *document) {
		section := func(title string, keys ...key) {
			d.section(title)
			for _, k := range keys {
				d.item("  "+fit(d.strong.of(k.shown), 21), d.plain, k.help)
			}
		}
		section("Everywhere", keyNextTab, keyPrevTab, keyDown, keyUp, keyFirst, keyLast, keyPageDown, keyPageUp,
			keyBlocked, keyRetained, keyNew, keyRefresh, keyHelp, keyBack, keyQuit)
		section("On any ticket", keyOpen, keyCopyID, keyFollow, keyTalk, keyLinks)
		section("Needs you and Deferred", keyAnswer, keyOption, keyCommand, keyDefer, keyRecall, keyDismiss, keyReview)
		section("A command", keyRun, keyCopyCommand)
		section("Blocked work", keySearch, keyAffected, keyAuthor)
		section("Seats", keyAttach)
		section("A ticket's view", keyNextPart, keyPrevPart, keyPart)
		section("Links", keyPreview, keyBrowse, keyReload, keyToLinks)
		section("Retained answers", keyCheck, keyRetry, keyGo, keyReuse, keyDrop)
		section("In an editor", keySend, keyNewline, keyFile, keyLeave, keyEditing)
	})
}
