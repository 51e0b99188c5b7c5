package tick

import (
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/foreman"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// stopPatience is how long an agent has to end an unwanted turn by itself.
const stopPatience = time.Minute

// curbing is how far the ending of a seat's present turn has got.
type curbing struct {
	since    time.Time
	recalled bool
}

// curb ends the turns that are no longer wanted. An agent is asked first. No key is safe in a running turn, so one that
// goes on is started again in its session, as is a program that cannot be asked.
func (p *pass) curb() error {
	var first error
	for _, s := range p.occupants() {
		if !s.heard || s.chore != "" || !foreman.InTurn(s.Agent.State) || !p.books().Meter(s.name).Haltable {
			s.curbing = curbing{}
		} else if err := p.curbTurn(s); first == nil {
			first = err
		}
	}
	return first
}

func (p *pass) curbTurn(s *occupant) error {
	meter := p.books().Meter(s.name)
	current, holds := seat.Current(p.held[s.name])
	if holds && (current.Told == current.Claim || current.ID == meter.Ticket) {
		p.halt(s)
		return nil
	}
	if s.Agent.Background {
		p.endTurn(s, "it had left commands running for a ticket that it no longer holds")
		return nil
	}
	t, err := p.view.Ticket(meter.Ticket)
	if err != nil {
		return err
	}
	switch taken, err := p.takenFrom(s.name, t); {
	case err != nil:
		return err
	case !taken:
		p.halt(s)
	case !s.converses() || p.outOfPatience(s):
		p.endTurn(s, fmt.Sprintf("its turn was ended, as ticket %s is %s", t.ID, t.Where()))
	case !s.curbing.recalled && s.listening() && s.Agent.State == provider.Busy:
		s.curbing.recalled = p.offer(s, provider.Message{ID: "stop-" + handoverID(t.Summary), From: ledger.System.Name, Text: mail.Recall(t.Summary)})
	}
	return nil
}

// takenFrom reports whether another than the seat itself has ended its work on a ticket.
func (p *pass) takenFrom(name string, t *ticket.Ticket) (bool, error) {
	if t.State == ticket.Parked && t.Seat == name {
		return t.Parking.Kind == ticket.ForRepair && t.Parking.From != ticket.Landing, nil
	}
	if !slices.Contains(t.Former, name) {
		return false, nil
	}
	latest := slices.Clone(t.Journal)
	slices.Reverse(latest)
	for entry, err := range p.view.Entries(slices.Values(latest)) {
		givesUp := entry.Kind == journal.TicketHandedOff || entry.Kind == journal.TicketClosed || entry.Kind == journal.TicketCancelled
		if err != nil || givesUp && entry.Actor == name && !entry.ByOperator {
			return false, err
		}
		if entry.Seat == name {
			break
		}
	}
	return true, nil
}

// halt asks an agent to end a turn that has run into a ceiling. It is woken when there is room again.
func (p *pass) halt(s *occupant) {
	meter := p.books().Meter(s.name)
	id := fmt.Sprintf("halt-%d", meter.Began.UnixMilli())
	switch why := p.foreman.situation.Overrun(s.row); {
	case !s.converses() || s.Agent.Background: // nothing is being spent on the commands that it left running
	case s.Agent.Acknowledged == id:
		// Until it has read the request it is waiting on a command, which costs nothing and is still wanted.
		if p.outOfPatience(s) {
			p.endTurn(s, "its turn was ended, as it went on for "+text.Age(stopPatience)+" after it was asked to stop")
		}
	case why != "" && s.listening() && s.Agent.State == provider.Busy && !p.books().AtCeiling(p.live.Limits, meter.Ticket):
		if meter.Halted = p.offer(s, provider.Message{ID: id, From: ledger.System.Name, Text: mail.Halt(meter.Ticket, why)}); meter.Halted {
			p.note(journal.Entry{Kind: foreman.SeatHalted, Seat: s.name, Ticket: meter.Ticket, Text: why})
		}
	}
}

// outOfPatience reports whether an agent has had its time to stop. A person who is attached may want it to go on.
func (p *pass) outOfPatience(s *occupant) bool {
	if s.curbing.since.IsZero() {
		s.curbing.since = p.now
	}
	waited := p.now.Sub(s.curbing.since)
	return p.due(s.curbing.since.Add(stopPatience)) && (waited > guestPatience || !p.attended(s))
}

// endTurn ends every process of the seat and starts it again. Only a turn that was halted is owed a wake-up.
func (p *pass) endTurn(s *occupant, why string) {
	meter := p.books().Meter(s.name)
	meter.State, meter.CutShort, meter.Haltable = provider.Idle, meter.Halted, false
	p.note(journal.Entry{Kind: foreman.SeatHalted, Seat: s.name, Ticket: meter.Ticket, Text: why})
	p.launch(s)
}
