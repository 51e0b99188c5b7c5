package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/desk"
	"gitrig/pkg/door"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// Reason says why a ticket is where it is, and what will move it.
type Reason struct {
	Ticket        string `json:"ticket"`
	Text          string `json:"text"`
	NeedsOperator bool   `json:"needs_operator"`
	// passing is how long a need that comes from the facts of the moment must stand to count.
	passing time.Duration
	// root is the ticket at the far end of a chain of prerequisites, and rootText is its reason.
	root, rootText string
}

// Scene is the rig at one moment, as far as it bears on why tickets wait.
type Scene struct {
	home home.Rig
	live *rig.Rig
	view ledger.View
	hold *ledger.Hold
	// down is set while no tick runs, and restarting if one should.
	down, restarting bool
	records          map[string]seat.Record
	waits            []seat.Wait
	known            map[string]Reason
	// followed counts the prerequisites that were read, and indexed has the blocked tickets once those are many.
	followed int
	indexed  map[string]ledger.Row
	// waiter is the seat whose turn is spent watching, and which therefore moves nothing.
	waiter string
}

// Observe gathers the scene.
func Observe(l *ledger.Ledger, view ledger.View) (*Scene, error) {
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	hold, err := view.Held()
	_, up := control.Wanted(l.Home)
	down := seat.Supervision(l.Home).PID == 0
	s := &Scene{home: l.Home, live: live, view: view, hold: hold, down: down, known: map[string]Reason{}, records: map[string]seat.Record{}}
	s.restarting = down && (up || door.Confined())
	if !down {
		s.waits = seat.Waits(l.Home)
	}
	return s, err
}

// Why explains one ticket.
func (s *Scene) Why(t ticket.Summary) (Reason, error) {
	if reason, ok := s.known[t.ID]; ok {
		return reason, nil
	}
	reason, err := s.explain(t)
	reason.Ticket = t.ID
	s.known[t.ID] = reason
	return reason, err
}

func (s *Scene) explain(t ticket.Summary) (Reason, error) {
	switch {
	case t.State == ticket.Done && t.Commit != "":
		return Reason{Text: "it has landed as " + git.Short(t.Commit)}, nil
	case t.State == ticket.Done:
		return Reason{Text: "it is done, with no commit"}, nil
	case t.State == ticket.Cancelled:
		return Reason{Text: "it is cancelled, until `gitrig ticket reopen " + t.ID + "`", NeedsOperator: true}, nil
	case t.State == ticket.Parked:
		return s.parked(t)
	case len(t.Waiting) > 0 && (t.State == ticket.Open || t.State == ticket.Landing):
		return s.blocked(t)
	case t.HeldBy(rig.Operator):
		return Reason{Text: "you hold it, until you submit it or hand it off", NeedsOperator: true}, nil
	case s.down:
		reason := Reason{Text: "the rig is not running, until `gitrig up`", NeedsOperator: true}
		if s.restarting {
			reason.passing = tickRestart
		}
		return reason, nil
	case t.HeldBy(s.waiter):
		return Reason{Text: "it is with you: do your part, or end your turn to be handed it", NeedsOperator: true}, nil
	case t.HeldBy(t.Seat):
		return s.withSeat(t), nil
	case s.hold != nil:
		return Reason{Text: s.hold.String(), NeedsOperator: true, passing: moment}, nil
	}
	return s.inLine(t), nil
}

// parked leaves the operator out of it while seats have yet to review or repair the ticket's question.
func (s *Scene) parked(t ticket.Summary) (Reason, error) {
	whole, err := s.view.Ticket(t.ID)
	if err != nil {
		return Reason{}, err
	}
	q, err := s.view.Question(whole)
	if err != nil {
		return Reason{}, err
	}
	if q != nil && !s.down && s.hold == nil && s.withSeats(*q) {
		return Reason{Text: "it is parked while seats look at its question: " + whole.Parking.Reason}, nil
	}
	return Reason{Text: "it is parked (see `gitrig inbox`): " + whole.Parking.Reason, NeedsOperator: true}, nil
}

// withSeats reports whether a seat has yet to finish with the question, or is about to be given it.
func (s *Scene) withSeats(q question.Question) bool {
	now := clock.Now()
	if !q.WaitsForSeat() || q.Overdue(now) {
		return false
	}
	able := slices.DeleteFunc(slices.Clone(s.live.Seats), func(row rig.Seat) bool { return row.Provider == rig.Shell || s.stopped(row.Name) })
	orchestrator, _ := s.live.Orchestrator()
	if _, due := q.Next(able, orchestrator.Name, now); due {
		return true
	}
	return slices.ContainsFunc(q.Given, func(given question.Assignment) bool {
		_, err := s.view.Read(mail.Message{To: given.Seat, Number: given.Message}.Path())
		return !s.stopped(given.Seat) && (err == nil || s.record(given.Seat).State == provider.Busy)
	})
}

// blocked names a prerequisite that can move if there is one, and otherwise the first.
func (s *Scene) blocked(t ticket.Summary) (Reason, error) {
	var reason Reason
	for _, id := range slices.Backward(t.Waiting) {
		first, known := s.known[id]
		if !known {
			prerequisite, err := s.prerequisite(id)
			if err != nil {
				return Reason{}, err
			}
			if first, err = s.Why(prerequisite); err != nil {
				return Reason{}, err
			}
		}
		// A long chain names its far end once, not each link.
		reason = first
		reason.root, reason.rootText = cmp.Or(first.root, id), cmp.Or(first.rootText, first.Text)
		reason.Text = fmt.Sprintf("it is %s; ticket %s: %s", t.Where(), reason.root, reason.rootText)
		if !reason.NeedsOperator {
			break
		}
	}
	return reason, nil
}

// longChain is how many prerequisites are read one by one. From then on the index of blocked tickets is cheaper.
const longChain = 200

func (s *Scene) prerequisite(id string) (ticket.Summary, error) {
	if s.followed++; s.followed == longChain {
		rows, err := s.view.Rows(ledger.Blocked)
		if err != nil {
			return ticket.Summary{}, err
		}
		s.indexed = make(map[string]ledger.Row, len(rows))
		for _, row := range rows {
			s.indexed[string(row.ID())] = row
		}
	}
	if row, found := s.indexed[id]; found {
		return row.Summary(), nil
	}
	t, err := s.view.Ticket(id)
	if err != nil {
		return ticket.Summary{}, err
	}
	return t.Summary, nil
}

func (s *Scene) withSeat(t ticket.Summary) Reason {
	record := s.record(t.Seat)
	reason := Reason{Text: fmt.Sprintf("it is %s, which is %s", t.Where(), record.State), passing: moment}
	if record.Ticket != t.ID && record.Ticket != "" {
		reason.Text += " on ticket " + record.Ticket
	}
	if record.Reason != "" {
		reason.Text += ": " + record.Reason
	}
	reason.NeedsOperator = s.stopped(t.Seat)
	return reason
}

// stopped reports whether a seat will do no work until someone acts.
func (s *Scene) stopped(name string) bool {
	// Mail keeps its order, so a message that a seat never takes holds back its tickets.
	if _, refusesMail, _ := s.view.Notice(notice.Cause{Kind: notice.MailFailed, Subject: name}); refusesMail || name == s.waiter {
		return true
	}
	record := s.record(name)
	return record.Cause == seat.ForOperator || record.State == provider.Stopped || record.State == provider.Dead && record.Away
}

func (s *Scene) inLine(t ticket.Summary) Reason {
	reason := Reason{Text: "it is approved, and in line to land", passing: moment}
	if role := desk.RoleFor(t); t.State != ticket.Landing {
		reason.Text = fmt.Sprintf("it is in line for the next free %s", role)
		reason.NeedsOperator = !slices.ContainsFunc(s.live.Seats, func(row rig.Seat) bool {
			return (row.Type == role || role == rig.Integrator && row.Type == rig.Builder) && !s.stopped(row.Name)
		})
		if reason.NeedsOperator {
			reason.Text += ", and none is able to work: see `gitrig status`"
		}
	}
	for _, wait := range s.waits {
		if wait.Ticket == t.ID || wait.Ticket == "" && t.State == ticket.Landing && wait.Project == t.Project {
			reason.Text, reason.NeedsOperator = wait.Reason, reason.NeedsOperator || wait.NeedsOperator
		}
	}
	return reason
}

func (s *Scene) record(name string) seat.Record {
	if _, ok := s.records[name]; !ok {
		s.records[name] = seat.Load(s.home, name)
	}
	return s.records[name]
}

// Story is all that the journal says of a ticket, and why it is where it is now.
type Story struct {
	ticket.Summary
	Journal []journal.Entry `json:"journal"`
	Now     Reason          `json:"now"`
}

// StoryOf tells a ticket's story.
func StoryOf(l *ledger.Ledger, view ledger.View, id string) (story Story, err error) {
	t, err := view.Ticket(id)
	if err != nil {
		return story, err
	}
	story.Summary = t.Summary
	if story.Journal, err = ledger.Collect(view.Entries(slices.Values(t.Journal)), 0); err != nil {
		return story, err
	}
	scene, err := Observe(l, view)
	if err != nil {
		return story, err
	}
	story.Now, err = scene.Why(t.Summary)
	return story, err
}
