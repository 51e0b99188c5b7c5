package inbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// decisionKeys are those of the question views. numbered says whether the digits are free to choose options.
func (m *model) decisionKeys(item attention.Item, numbered bool) []binding {
	if item.Kind == attention.Followed {
		return nil
	}
	var keys []binding
	if item.Answerable() {
		keys = append(keys, keyAnswer.does(func() { m.answer(item, "") }))
		if options := item.Question.Options; numbered && len(options) > 0 {
			choose := keyOption
			choose.strokes, choose.shown = choose.strokes[:2*len(options)-1], fmt.Sprintf("1-%d", len(options))
			keys = append(keys, choose.does(func() { m.answer(item, options[m.digit()]) }))
		}
	}
	if item.Command != "" {
		keys = append(keys, keyCommand.does(func() { m.push(&command{item: item}) }))
	}
	if !slices.ContainsFunc(m.inbox.AgentReview, func(other attention.Item) bool { return other.Key == item.Key }) {
		keys = append(keys, keyDefer.does(func() { m.askUntil(item) }))
	}
	if !item.Until.IsZero() {
		keys = append(keys, keyRecall.runs(func() tea.Cmd {
			return m.act("It is back in Needs you.", func() error { return attention.Defer(m.ledger, item.Ref, time.Time{}) })
		}))
	}
	if item.Dismissible() {
		keys = append(keys, keyDismiss.runs(func() tea.Cmd {
			return m.act("Dismissed. It returns if the rig meets its cause again.", func() error { return attention.Dismiss(m.ledger, item.Ref) })
		}))
	}
	return keys
}

// digit is the digit that was pressed, counted from 0. A click on the hint counts as the first.
func (m *model) digit() int {
	n, _ := strconv.Atoi(m.stroke)
	return max(0, n-1)
}

// answer opens the editor on what was typed before, with the option added. Each edit is on disk before it is drawn.
func (m *model) answer(item attention.Item, option string) {
	draft := attention.Draft(m.ledger.Home, item)
	if option != "" && (draft.Answer == "" || slices.Contains(item.Question.Options, draft.Answer)) {
		draft.Answer = option
	} else if option != "" {
		draft.Answer += "\n" + option
	}
	keep := func(typed string) tea.Cmd {
		draft.Answer = typed
		if err := draft.Keep(m.ledger.Home); err != nil {
			return m.fail(fmt.Errorf("the answer could not be kept on disk: %w", err))
		}
		return nil
	}
	m.push(&editor{
		buffer: newBuffer(draft.Answer), title: "Answer " + item.Ticket, placeholder: "Your answer goes to " + item.Seat, rows: editorRows, send: keySend,
		changed: keep,
		left:    func() tea.Cmd { return m.retained.read(m) },
		submit: func(typed string) tea.Cmd {
			if err := ticket.CheckText("the answer", typed); err != nil {
				return m.fail(err)
			}
			keep(typed)
			m.pop()
			return m.send(draft)
		},
	})
}

func (m *model) send(draft attention.Retained) tea.Cmd {
	return m.act("Answered "+draft.Key+".", func() error {
		if err := draft.Send(m.ctx, m.ledger); err != nil {
			return fmt.Errorf("not sent, but retained under !: %w", err)
		}
		return nil
	})
}

func (m *model) askUntil(item attention.Item) {
	until := func(words string) (time.Time, error) { return attention.ParseUntil(words, m.now.Local()) }
	putOff := func(t time.Time) tea.Cmd {
		return m.act("Deferred until "+when(t)+".", func() error { return attention.Defer(m.ledger, item.Ref, t) })
	}
	var choices []choice
	for _, preset := range [][2]string{{"In an hour", "1h"}, {"In four hours", "4h"}, {"Tomorrow morning", "tomorrow"}, {"On Monday", "monday"}} {
		t, _ := until(preset[1])
		choices = append(choices, choice{preset[0], when(t), func() tea.Cmd { return putOff(t) }})
	}
	m.pick("Defer until", item.Ticket, append(choices, choice{label: "Another time…", take: func() tea.Cmd {
		m.push(&editor{
			buffer: newBuffer(""), title: "Defer until", placeholder: "90m, 3d, 17:30, friday 14:00 or a date", rows: 1, send: keySend.as("defer"),
			submit: func(words string) tea.Cmd {
				t, err := until(words)
				if err != nil {
					return m.fail(err)
				}
				m.pop()
				return putOff(t)
			},
		})
		return nil
	}}))
}

// subject is what the keys that every view shares act on. Any part may be empty.
type subject struct {
	ticket, owner string
	text          string // in which to look for links, besides the ticket
}

func (m *model) subjectKeys(s subject) []binding {
	var keys []binding
	if s.ticket != "" && m.inbox != nil {
		follow, done, followed := keyFollow, "Following "+s.ticket+".", m.inbox.IsFollowed(s.ticket)
		if followed {
			follow, done = follow.as("unfollow"), "No longer following "+s.ticket+"."
		}
		keys = append(keys, follow.runs(func() tea.Cmd {
			return m.act(done, func() error { return attention.Follow(m.ledger, s.ticket, !followed) })
		}))
	}
	keys = append(keys, m.talkKey(keyTalk, "owner", s.owner, s.ticket))
	if s.ticket != "" || s.text != "" {
		keys = append(keys, keyLinks.runs(func() tea.Cmd { return m.openLinks(s) }))
	}
	return append(keys, m.copyKey(s.ticket)...)
}

func (m *model) copyKey(id string) []binding {
	if id == "" {
		return []binding{keyCopyID.as("").runs(func() tea.Cmd { return m.say(m.theme.dim, "There is no ticket here, so no id to copy.") })}
	}
	return []binding{keyCopyID.runs(func() tea.Cmd { return m.copy(id, id) })}
}

// copy sets the clipboard through the terminal, which works over SSH too.
func (m *model) copy(what, value string) tea.Cmd {
	m.say(m.theme.good, "✓ Copied %s.", what)
	return tea.SetClipboard(value)
}

// talkKey opens a message to a seat. With no seat to write to, it stays out of the footer and says why.
func (m *model) talkKey(k key, role, seat, id string) binding {
	switch {
	case seat == "":
		return k.as("").runs(func() tea.Cmd { return m.say(m.theme.dim, "It has no %s to talk to.", role) })
	case !(ledger.Actor{Name: seat}).IsSeat():
		return k.as("").runs(func() tea.Cmd { return m.say(m.theme.dim, "Its %s is %s, which is not a seat.", role, seat) })
	}
	title, opening := "Message to "+seat, ""
	if id != "" {
		title, opening = title+" about "+id, "About ticket "+id+": "
	}
	return k.does(func() {
		m.compose(&editor{title: title, placeholder: "It is delivered when the seat is free", send: keySend}, func(typed string) (string, error) {
			_, err := m.ledger.Do(m.ctx, ledger.Operator, ledger.Send{To: []string{seat}, Text: opening + typed})
			return "Queued for " + seat + ".", err
		})
	})
}

// compose opens an editor whose text is there again next time, until deliver has taken it.
func (m *model) compose(e *editor, deliver func(typed string) (done string, err error)) {
	e.buffer, e.rows = newBuffer(m.drafts[e.title]), cmp.Or(e.rows, editorRows)
	e.changed = func(typed string) tea.Cmd {
		m.drafts[e.title] = typed
		return nil
	}
	e.submit = func(typed string) tea.Cmd {
		if err := ticket.CheckText("the text", typed); err != nil {
			return m.fail(err)
		}
		m.pop()
		return fetch(m, func() (string, error) { return deliver(typed) }, func(done string, err error) tea.Cmd {
			if err == nil && m.drafts[e.title] == typed {
				delete(m.drafts, e.title)
			}
			return m.report(done, err)
		})
	}
	m.push(e)
}

func (m *model) newTicket() tea.Cmd {
	write := func(project string) tea.Cmd {
		e := &editor{title: strings.TrimSuffix("New ticket in "+project, " in "), placeholder: "The first line is the title, and the rest is the body", rows: 2 * editorRows, send: keyFile}
		m.compose(e, func(typed string) (string, error) {
			title, body, _ := strings.Cut(strings.TrimSpace(typed), "\n")
			draft := ticket.Draft{Title: title, Body: strings.TrimSpace(body), Priority: ticket.DefaultPriority, Project: project}
			reply, err := m.ledger.Do(m.ctx, ledger.Operator, ledger.File{Draft: draft})
			return "Filed " + reply.ID + ".", err
		})
		return nil
	}
	// It is read here, not beside the loop, so that the keys that follow at once go to the editor.
	live, err := rig.Load(m.ledger.Home.Live())
	if err != nil {
		return m.fail(err)
	}
	if len(live.Projects) < 2 {
		return write("")
	}
	var choices []choice
	for _, name := range slices.Sorted(maps.Keys(live.Projects)) {
		choices = append(choices, choice{name, live.Projects[name].Repo, func() tea.Cmd { return write(name) }})
	}
	m.pick("New ticket in", "", choices)
	return nil
}
