package tick

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gitrig/pkg/desk"
	"gitrig/pkg/foreman"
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
	a := assignment{pass: p, planned: *p.foreman.situation, given: map[string]bool{}, wanted: map[rig.SeatType]bool{}}
	a.planned.Running = maps.Clone(a.planned.Running)
	for _, s := range p.occupants() {
		if t, holds := seat.Current(p.held[s.name]); holds && t.Told != t.Claim {
			a.planned.Running[s.name] = true
		}
	}
	if len(p.held[""]) > 0 {
		if err := a.findSettling(); err != nil {
			return err
		}
		a.survey(foreman.Finish)
		for _, t := range p.held[""] {
			a.offer(t)
		}
		a.blame()
	}
	a.survey(foreman.Start)
	looked := 0
	for t, err := range p.view.Tickets(ledger.Ready) {
		if err != nil {
			return err
		}
		a.turnTo(foreman.WorkToBegin(t))
		if looked++; looked > lookAhead || len(a.waits) >= explained && !a.anyFree(rig.Builder) {
			a.wanted[rig.Builder] = true
			break
		}
		a.offer(t)
	}
	a.turnTo(foreman.Start)
	a.blame()
	for _, d := range a.desks {
		p.seats[d.Name].Away, p.seats[d.Name].Tight = d.Away, d.Tight
	}
	return seat.Explain(p.home, "desks", a.waits)
}

type assignment struct {
	*pass
	// planned counts the turns that tickets already given out will start, so that a batch cannot overshoot a limit.
	planned foreman.Situation
	given   map[string]bool
	work    foreman.Work
	desks   []desk.Desk
	holds   map[string]foreman.Decision
	// wanted has the types of desk for which a ticket is left waiting.
	wanted map[rig.SeatType]bool
	waits  []seat.Wait
	// settling has the tickets whose conflicts are on their way to landing.
	settling []ticket.Summary
}

func (a *assignment) findSettling() error {
	if !slices.ContainsFunc(a.held[""], func(t ticket.Summary) bool { return t.Returned == ticket.Conflict }) {
		return nil
	}
	for t, err := range a.view.Tickets(ledger.UnderWay...) {
		if err != nil {
			return err
		}
		if t.State == ticket.Building && t.Seat != "" {
			t.Entered = a.now // it is moving, however long it waited for its turn
		}
		if len(t.Contested) > 0 && (t.State != ticket.Building || t.Seat != "") {
			a.settling = append(a.settling, t)
		}
	}
	return nil
}

// survey describes the desks anew, for one kind of work.
func (a *assignment) survey(work foreman.Work) {
	a.work = work
	a.desks, a.holds = a.pass.desks(work, &a.planned)
	for i, d := range a.desks {
		if a.given[d.Name] {
			a.desks[i].Load++
		}
	}
}

// turnTo goes on to another kind of work.
func (a *assignment) turnTo(work foreman.Work) {
	if work != a.work {
		a.blame()
		a.survey(work)
	}
}

// blame gives the reason to each desk that a hold alone keeps from a waiting ticket.
func (a *assignment) blame() {
	for _, d := range a.desks {
		if hold := a.holds[d.Name]; a.wanted[d.Type] && d.Load == 0 && !hold.Go() && a.seats[d.Name].heard {
			a.keptBack(a.seats[d.Name], hold)
		}
	}
	clear(a.wanted)
}

func (a *assignment) anyFree(role rig.SeatType) bool {
	return slices.ContainsFunc(a.desks, func(d desk.Desk) bool { return d.Type == role && d.Free() })
}

func (a *assignment) offer(t ticket.Summary) {
	role := desk.RoleFor(t)
	if len(a.waits) >= explained && !a.anyFree(role) && role != rig.Integrator {
		a.wanted[role] = true
		return
	}
	if rival, found := desk.Rival(t, a.settling, a.now); found && role == rig.Integrator {
		if len(a.waits) < lookAhead {
			a.waits = append(a.waits, seat.Wait{Ticket: t.ID, Reason: "it is integrated once ticket " + rival.ID + ", which conflicts in the same files, has landed"})
		}
		return
	}
	choice := desk.Choose(role, t, seat.Admitted(a.home, a.live, a.desks, t.Project))
	if !choice.Free {
		a.wanted[role] = true
		if len(a.waits) < explained || choice.Seat == "" && len(a.waits) < lookAhead {
			reason := choice.Why
			if choice.Seat != "" {
				reason = fmt.Sprintf("it is next for %s: %s", choice.Seat, choice.Why)
			}
			a.waits = append(a.waits, seat.Wait{Ticket: t.ID, Reason: reason, NeedsOperator: choice.Seat == ""})
		}
		return
	}
	d := a.desks[slices.IndexFunc(a.desks, func(d desk.Desk) bool { return d.Name == choice.Seat })]
	a.given[d.Name], a.planned.Running[d.Name], a.seats[d.Name].LastGiven = true, true, a.now
	if role == rig.Integrator {
		t.Entered = a.now
		a.settling = append(a.settling, t)
	}
	a.survey(a.work)
	to := ticket.Actor{Name: d.Name, Type: d.Type}
	a.move(t, func(c *ledger.Change, t *ticket.Ticket) error {
		if err := t.Take(to); err != nil {
			return err
		}
		c.Save(t, journal.TicketAssigned, choice.Why)
		return nil
	})
}

// desks describes the table for routing, with the foreman's answer for each desk. Only a builder's answer depends on
// the kind of work: the others are only ever given work to finish.
func (p *pass) desks(work foreman.Work, situation *foreman.Situation) ([]desk.Desk, map[string]foreman.Decision) {
	var desks []desk.Desk
	holds := map[string]foreman.Decision{}
	for _, s := range p.occupants() {
		d := desk.Desk{Seat: s.row, Load: len(p.held[s.name]), LastGiven: s.LastGiven}
		var hold foreman.Decision
		if d.Type.IsDesk() {
			hold, d.Tight = p.met(situation.Admit(s.row, max(work, foreman.UsualWork(d.Type)))), situation.Tight(s.row)
		}
		benched := p.books().Meter(s.name).BenchedUntil()
		d.Away = s.row.Disabled != "" || !p.intent.Wants(s.name) || s.Crashes.Count >= crashesBeforeNotice ||
			hold.Long(p.now) || p.lost(s) || p.now.Before(benched)
		switch {
		case !hold.Go():
			d.Wait = hold.Why()
		case p.now.Before(benched):
			d.Wait = fmt.Sprintf("it has failed several tickets in a row, and gets another at %s or after `gitrig fresh %s`", foreman.When(benched, situation.Now), s.name)
			s.wait = wait{d.Wait, seat.ForOperator}
		case !s.idle() || s.Pending != "":
			d.Wait = fmt.Sprintf("it is %s", cmp.Or(s.State, provider.Starting))
		}
		desks, holds[s.name] = append(desks, d), hold
	}
	return desks, holds
}
