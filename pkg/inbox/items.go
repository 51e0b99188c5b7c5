package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/question"
	"gitrig/pkg/text"
)

// items is the Needs you, Deferred or Following tab.
type items struct {
	browser[attention.Item]
	place int
	// reviewing turns Needs you into the list of what is still with the agents.
	reviewing bool
}

func newItems(place int) *items {
	return &items{browser: newBrowser(func(item attention.Item) string { return item.Key }), place: place}
}

func (t *items) source(in *attention.Inbox) (name string, rows []attention.Item) {
	if in == nil {
		in = &attention.Inbox{}
	}
	switch t.place {
	case deferredTab:
		return "Deferred", in.Deferred
	case followingTab:
		return "Following", in.Following
	}
	return "Needs you", in.NeedsYou
}

func (t *items) label(m *model) (string, int) {
	name, rows := t.source(m.inbox)
	return name, len(rows)
}

func (t *items) refresh(m *model) tea.Cmd {
	_, rows := t.source(m.inbox)
	if t.reviewing && m.inbox != nil {
		rows = m.inbox.AgentReview
	}
	t.set(rows)
	return nil
}

func (t *items) keys(m *model) []binding {
	var keys []binding
	if item, ok := t.selected(); ok {
		about := subject{ticket: item.Ticket, owner: cmp.Or(item.Owner, item.Seat), text: item.Text}
		keys = m.decisionKeys(item, true)
		if item.Ticket != "" {
			keys = append(keys, keyOpen.runs(func() tea.Cmd { return m.openTicket(item.Ticket) }))
		}
		keys = append(keys, m.subjectKeys(about)...)
	}
	if t.place == needsYouTab {
		toggle := func() {
			t.reviewing = !t.reviewing
			t.refresh(m)
		}
		if keys = append(keys, keyReview.does(toggle)); t.reviewing {
			keys = append(keys, keyBack.does(toggle))
		}
	} else {
		keys = append(keys, keyReview.does(func() {
			m.goTo(needsYouTab)
			needsYou := m.tabs[needsYouTab].(*items)
			needsYou.reviewing = true
			needsYou.refresh(m)
		}))
	}
	return append(keys, t.browser.keys()...)
}

func (t *items) draw(m *model, f *frame, r rect) {
	if m.unread(f, r) {
		return
	}
	name, _ := t.source(m.inbox)
	l := look[attention.Item]{
		title: f.heading.of(name), cells: func(item attention.Item) []cell { return m.itemCells(f, item) },
		describe: m.describeItem,
		caption:  func(item attention.Item) string { return dotted(item.Ticket, kindOf(item)) },
	}
	switch {
	case t.reviewing:
		l.title = f.heading.of("Agent review") + f.dim.of(" · not yet checked for you")
		l.empty = []string{"Nothing is in agent review.", "Press v to go back."}
	case t.place == deferredTab:
		l.empty = []string{"Nothing is deferred.", "Press d on an item to put it off until a time."}
	case t.place == followingTab:
		l.empty = []string{"You follow no tickets.", "Press f on a ticket to keep it here."}
	default:
		l.empty = []string{"Nothing needs you.", "A question appears here once another seat has checked it."}
	}
	t.show(m, f, r, l)
}

func kindOf(item attention.Item) string {
	switch item.Kind {
	case attention.Notice:
		return string(item.Notice)
	case attention.Followed:
		return string(item.State)
	}
	return string(item.Kind)
}

func (m *model) itemCells(f *frame, item attention.Item) []cell {
	kind, age := cell{text: string(item.Kind), style: f.warn, width: 8}, m.age(item.Since)
	switch item.Kind {
	case attention.Question:
		kind.style = f.accent
		if item.Runnable() {
			kind.text, kind.style = "action", f.special
		}
	case attention.Stuck:
		kind.style = f.bad
	case attention.Followed:
		kind = cell{text: string(item.State), style: f.ofState(item.State), width: 9}
	}
	if !item.Until.IsZero() {
		age = "+" + span(item.Until.Sub(m.now))
	}
	var holds string
	if item.HoldsUp > 1 {
		holds = "holds " + strconv.Itoa(item.HoldsUp)
	}
	cells := []cell{kind, {text: item.Ticket, style: f.dim, width: 6}, {text: item.Headline()}}
	if holds != "" {
		cells = append(cells, cell{text: holds, style: f.warn, width: len(holds)})
	}
	return append(cells, cell{text: age, style: f.dim, width: max(4, len(age)), right: true})
}

// maxInDescription is how much of a request a list's description shows. The ticket's view has it all.
const maxInDescription = 20_000

func (m *model) describeItem(d *document, item attention.Item) {
	var holds, followed, by string
	if item.HoldsUp > 0 {
		holds = "holds up " + text.Count(item.HoldsUp, "ticket")
	}
	if item.Following {
		followed = "followed"
	}
	q := item.Question
	switch {
	case q != nil:
		d.text(d.strong, q.Text)
		by = "asked by " + q.Asker
	case item.Kind == attention.Notice:
		d.text(d.plain, item.Text)
		by = item.Seat
	default:
		d.text(d.strong, item.Title)
		by = item.Status
	}
	d.text(d.dim, dotted(by, when(item.Since), holds, followed))
	if !item.Until.IsZero() {
		d.text(d.warn, "Deferred until "+when(item.Until))
	}
	switch {
	case q != nil:
		describeQuestion(d, *q, item)
	case item.Kind != attention.Notice:
		d.gap()
		d.text(d.plain, text.Clip(item.Text, maxInDescription))
		fallthrough
	default:
		describeCommand(d, item.Command, item.Run)
	}
}

func describeQuestion(d *document, q question.Question, item attention.Item) {
	d.gap()
	for i, option := range q.Options {
		st := d.plain
		if option == q.Recommend {
			st, option = d.good, option+"  (recommended)"
		}
		d.item(d.key.f(" %d ", i+1)+" ", st, option)
	}
	if q.Recommend != "" && !slices.Contains(q.Options, q.Recommend) {
		d.text(d.good, "Recommended: "+q.Recommend)
	}
	describeCommand(d, q.Command, item.Run)
	d.section("Evidence")
	d.text(d.plain, q.Evidence)
	d.gap()
	d.field("Ticket", item.Title)
	switch q.Stage() {
	case question.NeedsAnswer:
		d.field("Checked", fmt.Sprintf("by %s, %s", q.Review.By, when(q.Review.At)))
	case question.NeedsRepair:
		d.field("Failed", fmt.Sprintf("by %s: %s", q.Review.By, q.Review.Reason))
		fallthrough
	default:
		d.field("Now", strings.TrimPrefix(item.Status, "its question "))
	}
}

func describeCommand(d *document, command string, run *attention.Run) {
	if command == "" {
		return
	}
	d.section("Command")
	d.verbatim(d.dim.of("┃ "), d.command, question.Reveal(command))
	if run == nil {
		return
	}
	st := d.bad
	if run.Succeeded() {
		st = d.good
	}
	d.gap()
	d.text(st, fmt.Sprintf("Run on %s: %s", when(run.Started), run.Outcome()))
	if run.Output != "" {
		d.verbatim(d.dim.of("│ "), d.plain, run.Output)
	}
	d.text(d.dim, "Its output is in "+run.Log)
}
