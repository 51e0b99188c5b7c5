package inbox

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/text"
)

// retained lists the typed answers that are not known to be on record.
type retained struct {
	browser[attention.Retained]
	// checked holds what the queue last said of each.
	checked map[attention.Ref]attention.Standing
	reads   int
}

func newRetained() *retained {
	return &retained{
		browser: newBrowser(func(r attention.Retained) string { return r.Key + r.Version }),
		checked: map[attention.Ref]attention.Standing{},
	}
}

func (s *retained) read(m *model) tea.Cmd {
	s.reads++
	this := s.reads
	return fetch(m, func() ([]attention.Retained, error) { return attention.ListRetained(m.ledger.Home) }, func(rows []attention.Retained, err error) tea.Cmd {
		if this == s.reads {
			s.set(rows)
		}
		if err != nil && m.top() == screen(s) {
			return m.fail(err)
		}
		return nil
	})
}

// check asks the queue about an answer, shows what it said and goes on with next.
func (s *retained) check(m *model, r attention.Retained, next func(attention.Standing) tea.Cmd) tea.Cmd {
	return fetch(m, func() (attention.Standing, error) { return r.Check(m.ledger) }, func(now attention.Standing, err error) tea.Cmd {
		if err != nil {
			delete(s.checked, r.Ref)
			return m.fail(err)
		}
		s.checked[r.Ref] = now
		return next(now)
	})
}

func (s *retained) keys(m *model) []binding {
	r, ok := s.selected()
	if !ok {
		return []binding{keyRetained.does(m.pop)}
	}
	return slices.Concat([]binding{
		keyCheck.runs(func() tea.Cmd { return s.check(m, r, func(attention.Standing) tea.Cmd { return nil }) }),
		keyRetry.runs(func() tea.Cmd {
			return s.check(m, r, func(now attention.Standing) tea.Cmd {
				if now.Verdict != attention.CanRetry {
					return m.say(m.theme.warn, "Not sent. %s", now.Verdict)
				}
				delete(s.checked, r.Ref)
				return m.send(r)
			})
		}),
		keyGo.runs(func() tea.Cmd {
			return s.check(m, r, func(now attention.Standing) tea.Cmd {
				if m.top() != screen(s) {
					return nil
				}
				return m.openTicket(cmp.Or(now.Open, r.Key))
			})
		}),
		keyDrop.runs(func() tea.Cmd {
			return m.act("Dropped the local copy. The ticket is untouched.", func() error { return r.Drop(m.ledger.Home) })
		}),
		keyReuse.runs(func() tea.Cmd { return m.copy("the answer", r.Answer) }),
		keyRetained.does(m.pop),
	}, m.copyKey(r.Key), s.browser.keys())
}

func (s *retained) draw(m *model, f *frame, area rect) {
	s.show(m, f, area, look[attention.Retained]{
		title: f.heading.of("Retained answers"),
		empty: []string{"No answers are retained.", "What you type stays here until it is on record."},
		cells: func(r attention.Retained) []cell {
			state := cell{text: "not sent", style: f.warn, width: 9}
			switch {
			case s.checked[r.Ref].Verdict == attention.Recorded:
				state.text, state.style = "recorded", f.good
			case r.Error != "":
				state.text, state.style = "failed", f.bad
			}
			return []cell{state, {text: r.Key, style: f.dim, width: 6}, {text: text.Clip(r.Answer, area.w)}, {m.age(r.Typed), f.dim, 4, true}}
		},
		caption: func(r attention.Retained) string { return dotted(r.Key, r.Title) },
		describe: func(d *document, r attention.Retained) {
			if now, ok := s.checked[r.Ref]; ok {
				d.text(d.strong, string(now.Verdict))
				d.field("Ticket", now.Where)
				d.field("On record", now.Other)
				if now.Open != r.Key {
					d.field("Successor", now.Open)
				}
			} else {
				d.text(d.dim, "Press Enter to check it against the queue.")
			}
			d.field("Error", r.Error)
			d.section("Your answer")
			d.text(d.plain, r.Answer)
			d.section("The question")
			d.text(d.plain, r.Question)
		},
	})
}
