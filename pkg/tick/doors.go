package tick

import (
	"encoding/json"
	"fmt"
	"io"

	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
)

// serveSeat answers a knock at a seat's door, beside the loop. Whoever knocks is that seat, and is trusted no further.
func (t *Tick) serveSeat(s *occupant, conn *door.Conn, knock door.Knock) {
	var argument string
	_ = json.Unmarshal(knock.Body, &argument) // the verbs that take no string ignore it
	switch knock.Verb {
	case runner.JoinVerb:
		t.serveRunner(s, conn, proc.Mark(argument))
	case ledger.DoorVerb:
		_ = conn.Answer(t.ledger.Serve(t.ctx, s.name, knock.Body))
	case seat.PrepareVerb:
		_ = conn.Answer(seat.PrepareClaimed(t.ctx, t.ledger, s.name, argument))
	case landing.RevertVerb:
		_ = conn.Answer(door.Decode(knock, func(request landing.Reversal) (any, error) {
			return landing.Revert(t.ctx, t.ledger, ledger.Actor{Name: s.name}, request)
		}))
	case seat.ReceiveCommand:
		if conn.Answer(nil, nil) == nil {
			if err := seat.Receive(t.ctx, t.ledger, s.name, argument, conn, conn, io.Discard); err != nil {
				t.log.Warn("a push failed", "seat", s.name, "error", err)
			}
		}
	case runner.ScreenVerb, runner.PasteVerb:
		_ = conn.Answer(t.serveTerminal(s, knock.Verb, argument))
	default:
		_ = conn.Answer(t.serveMaintenance(s.name, knock))
	}
}

func (t *Tick) serveTerminal(s *occupant, verb, text string) (any, error) {
	pane, err := ask(t, func() (string, error) {
		if s.Launch == nil || s.Launch.Over || s.Launch.Pane == "" {
			return "", fault.NotYet.Errorf("%s has no pane yet", s.name)
		}
		return s.Launch.Pane, nil
	})
	if err != nil {
		return nil, err
	}
	if verb == runner.PasteVerb {
		return nil, t.host.Paste(t.ctx, pane, text)
	}
	return t.host.Screen(t.ctx, pane, 0)
}

// serveRunner takes reports from the runner of the seat's present launch, and refuses any other.
func (t *Tick) serveRunner(s *occupant, conn *door.Conn, mark proc.Mark) {
	start, err := ask(t, func() (runner.Start, error) {
		if s.Launch == nil || s.Launch.Over || s.Launch.Mark != mark {
			return runner.Start{}, fault.Refused.Errorf("another launch has taken the seat %s", s.name)
		}
		if row, err := t.live.Seat(s.name); err == nil {
			s.row = row
		}
		if s.conn != nil {
			_ = s.conn.Close()
		}
		s.conn, s.heard, s.offers = conn, false, 0
		return t.startFor(s)
	})
	defer t.post(func() {
		if s.conn == conn {
			s.conn, s.heard = nil, false
		}
	})
	if conn.Answer(start, err) != nil || err != nil {
		return
	}
	for {
		var report runner.Report
		if conn.Receive(&report) != nil {
			return
		}
		t.post(func() {
			if s.conn == conn {
				t.hear(s, report)
			}
		})
	}
}

// hear takes in a runner's report.
func (t *Tick) hear(s *occupant, report runner.Report) {
	before, now := s.Agent, report.Status
	s.heard, s.report, s.Agent = report.Exit == "", report, now
	if now.Session != "" || now.Blank {
		s.Session = now.Session
	}
	if now.Blank && s.Launch.Resumed {
		s.Launch.Resumed = false
		t.log.Warn("a seat's session could not be resumed", "seat", s.name)
		t.aside(func() func() {
			_ = t.ledger.Update(ledger.System, func(c *ledger.Change) error {
				c.Log(journal.Entry{Kind: journal.SeatBlank, Seat: s.name, Text: "its session could not be resumed, so it is briefed again from the store"})
				return nil
			})
			return func() {}
		})
	}
	if now.Compactions > before.Compactions {
		s.Rebrief = true
	}
	t.gauge(s, before)
	t.noteUsage(s, before)
}

// serveOrder answers the operator, once a pass has acted on the order and recorded it.
func (t *Tick) serveOrder(conn *door.Conn, knock door.Knock) {
	var name string
	_ = json.Unmarshal(knock.Body, &name)
	recorded := make(chan struct{})
	_, err := ask(t, func() (bool, error) {
		t.afterPass = append(t.afterPass, func() { close(recorded) })
		if err := t.reload(); err != nil {
			return false, err
		}
		return true, t.obey(control.Verb(knock.Verb), name)
	})
	select {
	case <-recorded:
	case <-t.ctx.Done():
	}
	_ = conn.Answer(nil, err)
}

func (t *Tick) obey(verb control.Verb, name string) error {
	if verb == control.Start {
		for _, s := range t.seats {
			s.Crashes, s.Failures, s.MailFailures = seat.Tries{}, seat.Tries{}, seat.Tries{}
		}
		return nil
	}
	row, err := t.live.Seat(name)
	if err != nil {
		return err
	}
	s := t.seats[row.Name]
	switch {
	case s == nil:
		return fault.NotYet.Errorf("%s is only now being started", name)
	case row.Disabled != "":
		return fault.Refused.Errorf("%s cannot run: %s", name, row.Disabled)
	}
	switch verb {
	case control.Fresh:
		if s.State == provider.Busy || s.State == provider.Asking || s.State == provider.Starting || s.heard && !s.listening() {
			return fault.Refused.Errorf("%s is %s, and a blank session would lose its turn: try again when it is idle", name, s.State)
		}
		s.Session = ""
	case control.Relaunch:
	default:
		return fmt.Errorf("the running tick does not know the order %q", verb)
	}
	s.relaunch, s.Crashes = true, seat.Tries{}
	return nil
}
