package tick

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/foreman"
	"gitrig/pkg/host"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// occupant is the loop's knowledge of one seat. Its Record outlives the tick; the rest is rebuilt.
type occupant struct {
	seat.Record
	name   string
	stored seat.Record
	// row is the seat's row in LIVE. It is the zero value once the seat has left the table.
	row      rig.Seat
	shutDoor context.CancelFunc

	// conn is the runner's connection, and report the last that came over it. Until then the seat is not heard.
	conn   *door.Conn
	heard  bool
	report runner.Report
	// offers counts the messages sent on conn, and offered names the last until its outcome is known.
	offers  int
	offered string

	// chore says what is being done to the seat beside the loop. Nothing else is started meanwhile.
	chore string
	// relaunch asks for the agent to be stopped and started again.
	relaunch bool
	// prepared is the hand-over for which the clone has just been made ready.
	prepared *handover
	curbing  curbing
	// savedFor is the deadline of the last drain for which its work was saved.
	savedFor time.Time
	// compared is the version of LIVE from which Pending was worked out.
	compared string
	// engaged is set if the seat may have a job on a node even with no launch, and sighting is the last look at its pane there.
	engaged  bool
	sighting *sighting
	// wait is why this pass gave the seat nothing to do.
	wait wait
}

// wait is a reason why a seat does not start a turn, with what will end it.
type wait struct {
	reason string
	cause  seat.Cause
}

// failures counts the failed attempts at a message. Mail has a count of its own, as a hand-over can come between two tries.
func (s *occupant) failures(id string) *seat.Tries {
	if mail.IsID(id) {
		return &s.MailFailures
	}
	return &s.Failures
}

// offerOpen reports whether the agent has a message that it has neither taken nor failed.
func (s *occupant) offerOpen() bool { return s.report.Offers < s.offers || s.report.Taking != "" }

// listening reports whether the seat can be offered a message, if its agent's state allows.
func (s *occupant) listening() bool {
	return s.heard && s.chore == "" && !s.relaunch && !s.offerOpen() && s.Row.Provider != rig.Shell
}

// idle reports whether the seat is between turns.
func (s *occupant) idle() bool { return s.listening() && s.Agent.State == provider.Idle }

// converses reports whether the seat's agent keeps a conversation from one message to the next.
func (s *occupant) converses() bool {
	return s.Row.Provider == rig.Claude || s.Row.Provider == rig.Codex
}

// occupants lists the table's seats in its order.
func (t *Tick) occupants() []*occupant {
	all := make([]*occupant, 0, len(t.live.Seats))
	for _, row := range t.live.Seats {
		if s := t.seats[row.Name]; s != nil {
			all = append(all, s)
		}
	}
	return all
}

// adopt takes over the seats that an earlier tick left running. Their runners join again by themselves.
func (t *Tick) adopt() error {
	panes, err := t.host.List(t.ctx)
	if err != nil {
		return err
	}
	for _, name := range seat.Recorded(t.home) {
		if err := t.seat(name); err != nil {
			return err
		}
	}
	var errs []error
	for _, pane := range panes {
		switch s := t.seats[pane.Name]; {
		case s == nil:
		case s.Launch != nil && !s.Launch.Remote && s.Launch.Pane == "" && !pane.Dead:
			s.Launch.Pane, s.Launch.Runner = pane.ID, proc.Of(pane.PID)
		case s.Launch == nil || s.Launch.Pane != pane.ID:
			errs = append(errs, t.host.Remove(t.ctx, pane.ID))
		}
	}
	// A pane's id means nothing once its server has gone, and the next server will use it again.
	for _, s := range t.seats {
		if s.Launch != nil && s.Launch.Remote {
			s.Launch.Over = s.Launch.Over || s.Launch.Pane == ""
		} else if s.Launch != nil && !slices.ContainsFunc(panes, func(p host.Pane) bool { return p.ID == s.Launch.Pane && p.Name == s.name }) {
			s.Launch.Pane = ""
		}
	}
	return errors.Join(errs...)
}

// seat opens a seat's door and starts to keep track of it.
func (t *Tick) seat(name string) error {
	ctx, shut := context.WithCancel(t.ctx)
	s := &occupant{name: name, Record: seat.Load(t.home, name), shutDoor: shut}
	if err := door.Listen(ctx, t.home.Door(name), func(conn *door.Conn, knock door.Knock) { t.serveSeat(s, conn, knock) }); err != nil {
		shut()
		return fmt.Errorf("opening the door of %s: %w", name, err)
	}
	t.seats[name] = s
	return nil
}

// seatTable keeps the occupants in step with LIVE's table, and frees the tickets of seats that have left it.
func (p *pass) seatTable() error {
	var errs []error
	for _, s := range p.seats {
		s.row, s.wait = rig.Seat{}, wait{}
	}
	for _, row := range p.live.Seats {
		if p.seats[row.Name] == nil {
			errs = append(errs, p.seat(row.Name))
		}
		if s := p.seats[row.Name]; s != nil {
			s.row = row
		}
	}
	for name, s := range p.seats {
		if s.row.Name == "" && s.Launch == nil && !s.engaged && s.chore == "" {
			s.shutDoor()
			delete(p.seats, name)
			for _, kind := range []notice.Kind{notice.SeatFailed, notice.MailFailed, notice.Permission, foreman.SeatStuck} {
				p.notify(notice.Notice{Cause: notice.Cause{Kind: kind, Subject: name}}, false)
			}
			errs = append(errs, seat.Shift{Time: p.now, Seat: name, State: provider.Stopped}.Append(p.home), seat.Forget(p.home, name))
		}
	}
	for name, held := range p.held {
		if name == "" || !(ledger.Actor{Name: name}).IsSeat() {
			continue
		}
		row, gone := p.live.Seat(name)
		for _, t := range held {
			if gone != nil && p.seats[name] == nil {
				p.requeue(t, name+" has left the table")
			} else if gone == nil && t.State == ticket.Review && !(ticket.Actor{Name: name, Type: row.Type}).Reviews() {
				p.requeue(t, name+" is no longer a reviewer")
			}
		}
	}
	return errors.Join(errs...)
}

// requeue takes a ticket from its holder, keeping its branch and notes.
func (p *pass) requeue(seen ticket.Summary, why string) {
	p.move(seen, func(c *ledger.Change, t *ticket.Ticket) error { return c.Requeue(t.ID, why) })
}

// record works out what each seat is doing and why, and stores what has changed.
func (p *pass) record() error {
	var errs []error
	for _, s := range p.seats {
		s.State, s.Reason, s.Cause = p.describe(s)
		current, _ := seat.Current(p.held[s.name])
		s.Ticket = current.ID
		// Only a pass that finds the seat already idle says why its ticket stands still, and times the reminder.
		if s.Ticket != "" && s.State == provider.Idle && s.stored.State != provider.Idle {
			p.next = 0
		}
		if s.State != s.stored.State && s.stored.State != "" || s.Since.IsZero() {
			s.Since = p.now
		}
		if s.State != s.stored.State || s.Cause != s.stored.Cause {
			errs = append(errs, seat.Shift{Time: p.now, Seat: s.name, State: s.State, Cause: s.Cause}.Append(p.home))
		}
		errs = append(errs, p.store(s))
	}
	return cmp.Or(errs...)
}

func (t *Tick) store(s *occupant) error {
	if reflect.DeepEqual(s.Record, s.stored) {
		return nil
	}
	if err := seat.Store(t.home, s.name, s.Record); err != nil {
		return err
	}
	if s.stored = s.Record; s.Launch != nil {
		s.stored.Launch = new(*s.Launch)
	}
	return nil
}

func (p *pass) describe(s *occupant) (provider.State, string, seat.Cause) {
	switch {
	case s.heard && s.chore != "" && s.Agent.State == provider.Idle:
		if s.Launch.Pane == "" { // a runner can report before its launch is booked
			return provider.Starting, "its pane is being opened", seat.ForHost
		}
		return provider.Busy, s.chore, seat.Working
	case s.heard:
		return p.describeAgent(s)
	case s.chore == mourning && s.State != provider.Starting: // whoever waits for its start also wants its last words
		return provider.Dead, s.Crashes.Reason, seat.Crashed
	case s.chore != "":
		return provider.Starting, s.chore, seat.ForHost
	case s.Launch != nil && !s.Launch.Over && s.Launch.Remote:
		return provider.Starting, "its runner has yet to report from its node; if that is lost, Nomad moves it", seat.ForHost
	case s.Launch != nil && !s.Launch.Over:
		return provider.Starting, "its runner has yet to report", seat.ForHost
	case s.row.Disabled != "":
		return provider.Stopped, s.row.Disabled, ""
	case !p.intent.Wants(s.name):
		return provider.Stopped, "it starts with the next `gitrig up`", ""
	case s.Crashes.Count > 0:
		return provider.Dead, s.Crashes.Reason + "; " + s.wait.reason, seat.Crashed
	}
	return provider.Starting, s.wait.reason, seat.ForHost
}

func (p *pass) describeAgent(s *occupant) (provider.State, string, seat.Cause) {
	state, reason := s.Agent.State, cmp.Or(s.Agent.Reason, s.wait.reason)
	switch state {
	case provider.Idle:
		if s.offerOpen() {
			return provider.Busy, cmp.Or(s.Agent.Reason, "it is being given a message"), seat.Working
		}
		if p.hold != nil {
			return state, cmp.Or(reason, p.hold.String()), seat.ForOperator
		}
		return state, cmp.Or(reason, "it has no ticket and no mail"), cmp.Or(s.wait.cause, seat.NoWork)
	case provider.Busy:
		return state, s.Agent.Reason, seat.Working
	case provider.Limited:
		return state, reason, seat.ForQuota
	case provider.Starting:
		return state, cmp.Or(s.Agent.Reason, "its agent is loading"), seat.ForHost
	case provider.Asking, provider.LoggedOut:
		return state, reason, seat.ForOperator
	}
	return provider.Unknown, reason, seat.Crashed
}
