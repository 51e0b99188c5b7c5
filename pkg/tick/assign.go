package tick

import (
	"cmp"
	"fmt"
	"slices"

	"gitrig/pkg/desk"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

const (
	// lookAhead bounds the search of the ready queue for a ticket that a free desk may take.
	lookAhead = 500
	// explained is how many waiting tickets get a reason of their own.
	explained = 5
)

// assign gives waiting tickets to free desks: reviews and conflicts first, since finishing comes before starting.
func (p *pass) assign() error {
	a := assignment{pass: p, desks: p.desks()}
	for _, t := range p.held[""] {
		a.offer(t)
	}
	looked := 0
	for t, err := range p.view.Tickets(ledger.Ready) {
		if err != nil {
			return err
		}
		if looked++; looked > lookAhead || len(a.waits) >= explained && !a.anyFree(rig.Builder) {
			break
		}
		a.offer(t)
	}
	return seat.Explain(p.home, "desks", a.waits)
}

type assignment struct {
	*pass
	desks []desk.Desk
	waits []seat.Wait
}

func (a *assignment) anyFree(role rig.SeatType) bool {
	return slices.ContainsFunc(a.desks, func(d desk.Desk) bool { return d.Type == role && d.Free() })
}

func (a *assignment) offer(t ticket.Summary) {
	role := desk.RoleFor(t)
	if len(a.waits) >= explained && !a.anyFree(role) && role != rig.Integrator {
		return
	}
	choice := desk.Choose(role, t, seat.Admitted(a.home, a.live, a.desks, t.Project))
	if !choice.Free {
		if len(a.waits) < explained || choice.Seat == "" && len(a.waits) < lookAhead {
			reason := choice.Why
			if choice.Seat != "" {
				reason = fmt.Sprintf("it is next for %s: %s", choice.Seat, choice.Why)
			}
			a.waits = append(a.waits, seat.Wait{Ticket: t.ID, Reason: reason, NeedsOperator: choice.Seat == ""})
		}
		return
	}
	d := &a.desks[slices.IndexFunc(a.desks, func(d desk.Desk) bool { return d.Name == choice.Seat })]
	d.Load, d.LastGiven, a.seats[d.Name].LastGiven = 1, a.now, a.now
	to := ticket.Actor{Name: d.Name, Type: d.Type}
	a.move(t, func(c *ledger.Change, t *ticket.Ticket) error {
		if err := t.Take(to); err != nil {
			return err
		}
		c.Save(t, journal.TicketAssigned, choice.Why)
		return nil
	})
}

// desks describes the table for routing.
func (p *pass) desks() []desk.Desk {
	var desks []desk.Desk
	for _, s := range p.occupants() {
		d := desk.Desk{Seat: s.row, Load: len(p.held[s.name]), LastGiven: s.LastGiven}
		d.Away = s.row.Disabled != "" || !p.intent.Wants(s.name) || s.Crashes.Count >= crashesBeforeNotice
		switch {
		case p.hold != nil:
			d.Wait = p.hold.String()
		case !s.idle() || s.Pending != "":
			d.Wait = fmt.Sprintf("it is %s", cmp.Or(s.State, provider.Starting))
		}
		if d.Type.IsDesk() {
			p.admitDesk(s, &d)
		}
		s.Away, s.Tight = d.Away, d.Tight
		desks = append(desks, d)
	}
	return desks
}
