package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// blocked is the Blocked work tab.
type blocked struct {
	browser[attention.Cause]
	words string
}

func newBlocked() *blocked {
	return &blocked{browser: newBrowser(func(c attention.Cause) string { return c.Key })}
}

func (b *blocked) label(m *model) (string, int) {
	if m.inbox == nil {
		return "Blocked work", 0
	}
	return "Blocked work", len(m.inbox.Blocked)
}

func (b *blocked) refresh(m *model) tea.Cmd {
	in, words := m.inbox, b.words
	if words == "" {
		b.set(in.Blocked)
		return nil
	}
	return fetch(m, func() ([]attention.Cause, error) { return in.Search(words), nil }, func(found []attention.Cause, _ error) tea.Cmd {
		if in == m.inbox && words == b.words {
			b.set(found)
		}
		return nil
	})
}

func (b *blocked) keys(m *model) []binding {
	if m.inbox == nil {
		return nil
	}
	search := func(words string) tea.Cmd {
		b.words = words
		return b.refresh(m)
	}
	var keys []binding
	if cause, ok := b.selected(); ok {
		keys = append(keys, keyAffected.runs(func() tea.Cmd {
			a := &affected{browser: newBrowser(func(a attention.Affected) string { return a.ID }), cause: cause}
			m.push(a)
			return a.refresh(m)
		}))
		if cause.Ticket != "" {
			keys = append(keys, m.blockedKeys(cause.Ticket, cause.Owner, cause.Author)...)
		} else {
			keys = append(keys, key{strokes: "f t a i Y"}.runs(func() tea.Cmd {
				return m.say(m.theme.dim, "A %s has no id: press Enter and pick a ticket first.", cause.Kind)
			}))
		}
	}
	keys = append(keys, keySearch.does(func() {
		m.push(&editor{
			buffer: newBuffer(b.words), title: "Search", placeholder: "a cause, an owner or an affected ticket", rows: 1, send: keySend.as("keep"),
			changed: search, left: func() tea.Cmd { return search("") },
			submit: func(string) tea.Cmd {
				m.pop()
				return nil
			},
		})
	}))
	if b.words != "" {
		keys = append(keys, keyBack.as("clear search").runs(func() tea.Cmd { return search("") }))
	} else {
		keys = append(keys, keyBack.as("").does(func() { m.goTo(m.before) }))
	}
	return append(keys, b.browser.keys()...)
}

func (m *model) blockedKeys(id, owner, author string) []binding {
	keys := m.subjectKeys(subject{ticket: id, owner: owner})
	return slices.Insert(keys, 2, m.talkKey(keyAuthor, "author", author, id))
}

func (b *blocked) draw(m *model, f *frame, r rect) {
	if m.unread(f, r) {
		return
	}
	l := look[attention.Cause]{
		title:  f.heading.of("Blocked work") + f.dim.of(" · from recorded links"),
		empty:  []string{"No recorded link holds work up."},
		header: []cell{{"", f.dim, 9, false}, {"Cause", f.dim, 0, false}, {"Direct", f.dim, 6, true}, {"Indirect", f.dim, 8, true}, {"Age", f.dim, 4, true}},
		cells: func(c attention.Cause) []cell {
			id := cell{text: c.Ticket, style: f.dim, width: 9}
			if c.Ticket == "" {
				id.text, id.style = string(c.Kind), f.warn
			}
			return []cell{id, {text: c.Title}, {strconv.Itoa(c.Direct), f.strong, 6, true}, {strconv.Itoa(c.Indirect), f.plain, 8, true}, {m.age(c.Changed), f.dim, 4, true}}
		},
		caption:  func(c attention.Cause) string { return cmp.Or(c.Ticket, string(c.Kind)) },
		describe: describeCause,
	}
	if b.words != "" {
		l.title += f.warn.f(" · /%s", b.words)
		l.empty = []string{"Nothing matches.", "Press Esc to clear the search."}
	}
	b.show(m, f, r, l)
}

func describeCause(d *document, c attention.Cause) {
	d.text(d.strong, c.Title)
	d.gap()
	d.field("Status", c.Status)
	d.field("Holds up", fmt.Sprintf("%s directly, and %d behind them", text.Count(c.Direct, "ticket"), c.Indirect))
	d.field("Owner", c.Owner)
	d.field("Author", c.Author)
	if !c.Changed.IsZero() {
		d.field("Changed", when(c.Changed))
	}
	d.gap()
	d.text(d.dim, "These are recorded links. They show what waits for what, not that anyone is working on it.")
}

// affected lists one cause's blocker, if it is a ticket, and all that it holds up.
type affected struct {
	browser[attention.Affected]
	cause attention.Cause
	read  bool
}

func (a *affected) refresh(m *model) tea.Cmd {
	in := m.inbox
	i := slices.IndexFunc(in.Blocked, func(c attention.Cause) bool { return c.Key == a.cause.Key })
	if i < 0 {
		a.set(nil)
		a.read = true
		return nil
	}
	a.cause = in.Blocked[i]
	return fetch(m, func() ([]attention.Affected, error) { return in.Affected(in.Blocked[i]), nil }, func(rows []attention.Affected, _ error) tea.Cmd {
		if c := in.Blocked[i]; c.Ticket != "" {
			rows = slices.Insert(rows, 0, attention.Affected{Summary: ticket.Summary{ID: c.Ticket, Title: c.Title, Seat: c.Owner, Author: c.Author}})
		}
		if in == m.inbox || !a.read {
			a.set(rows)
			a.read = true
		}
		return nil
	})
}

func (a *affected) keys(m *model) []binding {
	row, ok := a.selected()
	if !ok {
		return nil
	}
	open := keyOpen.runs(func() tea.Cmd { return m.openTicket(row.ID) })
	return slices.Concat([]binding{open}, m.blockedKeys(row.ID, row.Seat, row.Author), a.browser.keys())
}

func (a *affected) draw(m *model, f *frame, r rect) {
	empty := "Reading…"
	if a.read {
		empty = "This no longer holds work up."
	}
	a.show(m, f, r, look[attention.Affected]{
		title: f.heading.of("Held up by") + " " + f.plain.of(a.cause.Title), empty: []string{empty},
		cells: func(row attention.Affected) []cell {
			role := cell{text: "direct", width: 10}
			switch {
			case row.ID == a.cause.Ticket:
				role.text, role.style = "blocker", f.bad
			case row.Via != "":
				role.text, role.style = "via "+row.Via, f.dim
			}
			return []cell{role, {text: row.ID, style: f.dim, width: 6}, {text: row.Title}}
		},
		caption: func(row attention.Affected) string { return row.ID },
		describe: func(d *document, row attention.Affected) {
			if row.ID == a.cause.Ticket {
				describeCause(d, a.cause)
				return
			}
			d.text(d.strong, row.Title)
			d.gap()
			d.field("Status", row.Where())
			d.field("Owner", row.Seat)
			d.field("Author", row.Author)
			d.field("Since", when(row.Entered))
		},
	})
}
