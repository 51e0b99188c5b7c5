package inbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// The parts of a ticket's view, in their order.
const (
	requestPart = iota
	diffPart
	reviewPart
	gatePart
	timelinePart
)

var partNames = []string{"Request", "Diff", "Review", "Gate log", "Timeline"}

// ticketView shows all that is known of one ticket.
type ticketView struct {
	pager
	id   string
	part int

	story  outcome[story]
	diff   outcome[string]
	gating outcome[gating]
}

// story is a ticket with its journal entries.
type story struct {
	*ticket.Ticket
	entries []journal.Entry
}

func readStory(l *ledger.Ledger, id string) (s story, err error) {
	view, err := l.View()
	if err != nil {
		return s, err
	}
	if s.Ticket, err = view.Ticket(id); err != nil {
		return s, err
	}
	s.entries, err = ledger.Collect(view.Entries(slices.Values(s.Journal)), 0)
	return s, err
}

func (m *model) openTicket(id string) tea.Cmd {
	v := &ticketView{id: id}
	m.push(v)
	return v.refresh(m)
}

func (v *ticketView) refresh(m *model) tea.Cmd {
	before := v.story.value
	return v.story.ask(m, func() (story, error) { return readStory(m.ledger, v.id) }, func() tea.Cmd {
		now := v.story.value
		if before.Ticket != nil && len(before.entries) == len(now.entries) {
			return nil
		}
		return v.readWork(m)
	})
}

// readWork fetches what the part on show needs from outside STATE.
func (v *ticketView) readWork(m *model) tea.Cmd {
	s := v.story.value
	switch {
	case s.Ticket == nil:
	case v.part == diffPart:
		return v.diff.ask(m, func() (string, error) { return diffOf(m.ctx, m.ledger, s.Ticket) }, nil)
	case v.part == gatePart:
		return v.gating.ask(m, func() (gating, error) { return gatingOf(m.ledger, s.Ticket) }, nil)
	}
	return nil
}

func (v *ticketView) show(m *model, part int) tea.Cmd {
	v.part = (part + len(partNames)) % len(partNames)
	return v.readWork(m)
}

func (v *ticketView) keys(m *model) []binding {
	keys := []binding{
		keyPart.runs(func() tea.Cmd { return v.show(m, m.digit()) }),
		keyNextPart.runs(func() tea.Cmd { return v.show(m, v.part+1) }),
		keyPrevPart.runs(func() tea.Cmd { return v.show(m, v.part-1) }),
		keyRefresh.runs(func() tea.Cmd { return v.readWork(m) }),
	}
	t := v.story.value.Ticket
	switch {
	case t == nil || m.inbox == nil:
		keys = append(keys, m.copyKey(v.id)...)
	case m.tab == blockedTab:
		keys = append(keys, m.blockedKeys(t.ID, t.Seat, t.Author)...)
	default:
		if item, waits := m.inbox.Find(t.ID); waits {
			keys = append(keys, m.decisionKeys(item, false)...)
		}
		keys = append(keys, m.subjectKeys(subject{ticket: t.ID, owner: t.Seat})...)
	}
	return append(keys, v.pager.keys()...)
}

func (v *ticketView) draw(m *model, f *frame, r rect) {
	parts, rest := r.above(1)
	labels := make([]string, len(partNames))
	for i, name := range partNames {
		labels[i] = fmt.Sprintf(" %d %s ", i+1, name)
	}
	f.put(parts.y, clip(f.strip(parts.y, labels, v.part, f.heading.with(f.selected), func(i int) tea.Cmd { return v.show(m, i) }), r.w))
	title := f.strong.of(v.id)
	if t := v.story.value.Ticket; t != nil {
		title += " " + f.ofState(t.State).of(string(t.State)) + " " + f.plain.of(t.Title)
	}
	v.pager.draw(m, f, rest, title, strconv.Itoa(v.part), func(d *document) {
		v.story.describe(d, func(s story) {
			switch v.part {
			case requestPart:
				describeRequest(d, s.Ticket)
			case diffPart:
				v.diff.describe(d, func(diff string) { describeDiff(d, diff) })
			case reviewPart:
				describeReview(d, s.Ticket)
			case gatePart:
				v.gating.describe(d, func(g gating) { describeGating(d, g) })
			case timelinePart:
				describeTimeline(d, s.entries)
			}
		})
	})
}

func (t theme) ofState(state ticket.State) style {
	switch state {
	case ticket.Done:
		return t.good
	case ticket.Parked:
		return t.warn
	case ticket.Cancelled:
		return t.bad
	case ticket.Open:
		return t.plain
	}
	return t.accent
}

func describeRequest(d *document, t *ticket.Ticket) {
	d.text(d.strong, t.Title)
	d.text(d.dim, dotted(t.Where(), fmt.Sprint("priority ", t.Priority), string(t.Tier), t.Project, t.Wave))
	d.gap()
	d.text(d.plain, t.Body)
	d.gap()
	d.field("Author", t.Author+", "+when(t.Created))
	d.field("Owner", t.Seat)
	if t.Parking != nil {
		d.field("Parked", t.Parking.Reason)
	}
	d.field("After", strings.Join(t.After, " "))
	d.field("Blocks", strings.Join(t.Blocks, " "))
	d.field("Links", strings.Join(t.Links, "\n"))
	describeNotes(d, t, false)
}

// describeNotes writes the notes that sent the ticket back, or all the others.
func describeNotes(d *document, t *ticket.Ticket, returns bool) {
	for _, note := range t.Notes {
		if (note.Cause != "") == returns {
			d.section(dotted(mail.Heading(note), when(note.At)))
			d.text(d.plain, note.Text)
		}
	}
}

func describeReview(d *document, t *ticket.Ticket) {
	switch a := t.Approval; {
	case a != nil:
		d.text(d.good, dotted("Approved by "+a.By, git.Short(a.Commit), when(a.At)))
		if a.SameProvider {
			d.text(d.warn, "The reviewer and the builder run on the same provider.")
		}
	case t.State == ticket.Review:
		d.text(d.plain, dotted("It is "+t.Where(), git.Short(t.Commit)))
	default:
		d.text(d.dim, "It has no approval.")
	}
	d.field("Closing", t.Closing)
	describeNotes(d, t, true)
}

func describeTimeline(d *document, entries []journal.Entry) {
	for _, entry := range entries {
		event := strings.ReplaceAll(strings.TrimPrefix(string(entry.Kind), "ticket."), ".", " ")
		label := d.dim.of(entry.Time.Local().Format("Jan _2 15:04")) + "  " + fit(d.accent.of(event), 18) + " "
		d.item(label, d.plain, dotted(entry.Actor, text.Line(entry.Text)))
	}
}
