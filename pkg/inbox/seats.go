package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/foreman"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// seats is the Seats tab.
type seats struct {
	browser[seat.Status]
	survey  outcome[seat.Overview]
	polling bool
	// screen is what the pane of the seat called peeked shows.
	screen outcome[string]
	peeked string
}

func newSeats() *seats {
	return &seats{browser: newBrowser(func(s seat.Status) string { return s.Name })}
}

func (s *seats) label(*model) (string, int) { return "Seats", 0 }

// poll reads the seats again, if their tab is on show and the last reading has ended.
func (s *seats) poll(m *model) tea.Cmd {
	if m.top() != screen(s) || s.polling {
		return nil
	}
	s.polling = true
	return fetch(m, func() (seat.Overview, error) { return overview(m.ledger) }, func(o seat.Overview, err error) tea.Cmd {
		s.polling, s.survey = false, outcome[seat.Overview]{value: o, err: err, ended: true}
		s.set(o.Seats)
		return s.peek(m)
	})
}

func overview(l *ledger.Ledger) (seat.Overview, error) {
	live, err := l.Live()
	if err != nil {
		return seat.Overview{}, err
	}
	view, err := l.View()
	if err != nil {
		return seat.Overview{}, err
	}
	return seat.Survey(l.Home, live, view)
}

func (s *seats) peek(m *model) tea.Cmd {
	row, ok := s.selected()
	if !ok {
		return nil
	}
	if row.Name != s.peeked {
		s.peeked, s.screen.ended = row.Name, false
	}
	return s.screen.ask(m, func() (string, error) {
		panes, id, err := seat.PaneOf(m.ctx, m.ledger.Home, row.Name)
		if err != nil {
			return "", err
		}
		shown, err := panes.Screen(m.ctx, id, 0)
		return strings.Trim(shown.Text, "\n"), err
	}, nil)
}

// catchUp follows a key or a click, so that neither the tab nor a newly selected seat waits for the next beat.
func (s *seats) catchUp(m *model) tea.Cmd {
	if row, ok := s.selected(); ok && row.Name != s.peeked {
		return s.peek(m)
	}
	return s.poll(m)
}

func (s *seats) keys(m *model) []binding {
	row, ok := s.selected()
	if !ok {
		return nil
	}
	keys := []binding{keyAttach.runs(func() tea.Cmd { return attach(m, row.Name) })}
	if row.Ticket != "" {
		keys = append(keys, keyOpen.as("ticket").runs(func() tea.Cmd { return m.openTicket(row.Ticket) }))
	}
	return slices.Concat(keys, m.subjectKeys(subject{ticket: row.Ticket, owner: row.Name}), s.browser.keys())
}

func attach(m *model, name string) tea.Cmd {
	panes, id, err := seat.PaneOf(m.ctx, m.ledger.Home, name)
	if err != nil {
		return m.fail(err)
	}
	cmd, err := panes.Attach(m.ctx, id)
	if err != nil {
		return m.fail(err)
	}
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		return then(func() tea.Cmd { return m.report("Left "+name+" running.", err) })
	})
}

func (s *seats) draw(m *model, f *frame, r rect) {
	title, empty := f.heading.of("Seats"), []string{"The table has no seats.", "`gitrig seats add` adds one."}
	switch o := s.survey.value; {
	case !s.survey.ended:
		empty = []string{"Reading…"}
	case s.survey.err != nil:
		empty = []string{"The seats cannot be read.", s.survey.err.Error()}
	case o.Tick.PID == 0:
		title += f.warn.of(" · the tick is not running")
	default:
		if title += f.dim.f(" · last tick %s ago", text.Age(o.Tick.Age())); o.Tick.Trouble != "" {
			title += f.bad.of(" · " + o.Tick.Trouble)
		} else if o.Hold != nil {
			title += f.warn.of(" · " + o.Hold.String())
		}
	}
	nameWidth := len("Seat")
	for _, row := range s.rows {
		nameWidth = max(nameWidth, min(len(row.Name), 24))
	}
	s.show(m, f, r, look[seat.Status]{
		title: title, empty: empty,
		header: []cell{{"Seat", f.dim, nameWidth, false}, {"State", f.dim, 10, false}, {"Ticket", f.dim, 6, false}, {"Gauges", f.dim, 0, false}},
		cells: func(row seat.Status) []cell {
			return []cell{
				{text: row.Name, width: nameWidth}, {text: string(row.State), style: f.ofSeat(row.State), width: 10},
				{text: row.Ticket, style: f.dim, width: 6}, {text: m.gauges(row.Gauges)},
			}
		},
		caption: func(row seat.Status) string {
			return dotted(row.Name, string(row.Provider), row.Gauges.Model, row.Gauges.Billing)
		},
		describe: func(d *document, row seat.Status) { s.describe(m, d, row) },
	})
}

func (s *seats) describe(m *model, d *document, row seat.Status) {
	state := string(row.State)
	if !row.Since.IsZero() {
		state += " for " + m.age(row.Since)
	}
	d.item(d.ofSeat(row.State).of(state)+"  ", d.plain, row.Reason)
	if gauges := m.gauges(row.Gauges); len(row.Gauges.Windows) > 0 {
		d.field("Gauges", dotted(gauges, "read "+m.age(row.Gauges.Windows[0].ReadAt)+" ago"))
	} else {
		d.field("Gauges", gauges)
	}
	d.field("Pending", row.Pending)
	if row.Mail > 0 {
		d.field("Mail", fmt.Sprintf("%s, the oldest for %s", text.Count(row.Mail, "message"), m.age(row.MailSent)))
	}
	if row.State == provider.Stopped || s.peeked != row.Name {
		return
	}
	d.add(d.border.of(strings.Repeat("─", d.width)))
	s.screen.describe(d, func(shown string) {
		// An agent works at the foot of its screen, so that is the part to fit.
		lines := strings.Split(cmp.Or(shown, "Its screen is blank."), "\n")
		for _, line := range lines[max(0, len(lines)-max(1, d.height-len(d.lines))):] {
			d.add(d.plain.of(line))
		}
	})
}

// gauges words a seat's readings. One that is unknown or has run out is left out, not shown as zero.
func (m *model) gauges(g provider.Gauges) string {
	var parts []string
	if g.ContextTokens > 0 && g.ContextWindow > 0 {
		parts = append(parts, fmt.Sprintf("context %d%%", 100*g.ContextTokens/g.ContextWindow))
	}
	for _, reading := range g.Windows {
		if w := (foreman.Window{Window: reading}); w.Known(m.now) {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", w.Name(), w.UsedPercent))
		}
	}
	return dotted(parts...)
}

func (t theme) ofSeat(state provider.State) style {
	switch state {
	case provider.Busy:
		return t.good
	case provider.Idle, provider.Starting:
		return t.accent
	case provider.Stopped:
		return t.dim
	case provider.Dead, provider.LoggedOut:
		return t.bad
	}
	return t.warn
}
