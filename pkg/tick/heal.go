package tick

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/desk"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

const (
	// lostAfter is how long a seat's state may be unknown before work stops waiting for it and the operator is told.
	lostAfter = 2 * time.Minute
	// guestPatience is how long a person's being attached puts off a reminder.
	guestPatience = 10 * time.Minute
)

// heal parks the tickets that will not move, reminds seats that have stopped short, moves work off desks that are out,
// and gives blank sessions.
func (p *pass) heal() error {
	for _, held := range p.held {
		for _, t := range held {
			p.checkAllowance(t)
		}
	}
	for _, s := range p.occupants() {
		p.reviewBench(s)
		p.reportSeat(s)
		t, holds := seat.Current(p.held[s.name])
		switch failures := s.Failures.On(handoverID(t)); {
		case p.hold != nil:
		case !holds:
			p.freshen(s)
		case p.books().Exhausted(p.live.Limits, t) != "" || p.moveWork(s):
		case failures.Count-failures.Excused >= failuresBeforeGivingUp:
			p.drop(s, t, fmt.Sprintf("%s failed to take it %d times: %s", s.name, failures.Count, failures.Reason))
		case t.Told == t.Claim && !s.Rebrief && !p.books().Meter(s.name).CutShort &&
			(s.idle() && s.State == provider.Idle || p.turnFailed(s) && s.State == provider.Unknown):
			p.remind(s, t)
		}
	}
	return nil
}

// checkAllowance parks a ticket that has had all its rounds or tokens.
func (p *pass) checkAllowance(t ticket.Summary) {
	books := p.books()
	if books.Capped[t.ID] {
		books.Close(t.ID) // it has been reopened
	}
	why := books.Exhausted(p.live.Limits, t)
	if why == "" || t.Seat == ledger.Operator.Name {
		return
	}
	p.park(t, why)
	if s := p.seats[t.Seat]; s != nil && books.Meter(s.name).Ticket == t.ID {
		books.Meter(s.name).Deaths = 0
	}
}

func (p *pass) remind(s *occupant, t ticket.Summary) {
	sent := s.Reminders.On(handoverID(t))
	if at := s.Since.Add(foreman.ReminderPause(sent.Count, s.converses())); !p.due(at) {
		s.wait = wait{fmt.Sprintf("its turn ended with ticket %s unfinished; the rig looks again at %s", t.ID, at.Local().Format(time.TimeOnly)), seat.NoWork}
		return
	}
	if p.now.Sub(s.Since) < guestPatience && p.attended(s) {
		s.wait = wait{fmt.Sprintf("someone is attached, so the reminder of ticket %s waits until they leave, or for %s", t.ID, text.Age(guestPatience)), seat.NoWork}
		return
	}
	if files.DiskFull(p.home.Dir) {
		s.wait = wait{fmt.Sprintf("the disk is full, so the reminder of ticket %s waits until there is room", t.ID), seat.ForHost}
		return
	}
	if sent.Count >= p.live.Limits.Reminders {
		why := fmt.Sprintf("%s did not finish it after %s", s.name, text.Count(sent.Count, "reminder"))
		if s.Agent.Reason != "" {
			why += " (" + s.Agent.Reason + ")"
		}
		p.drop(s, t, why)
		return
	}
	if !p.mayHandOver(s, t) {
		return
	}
	reminder := provider.Message{ID: fmt.Sprintf("%s-reminder-%d", sent.Of, sent.Count), From: ledger.System.Name, Text: mail.Reminder(t), Ticket: t.ID}
	// A program that remembers nothing needs the whole hand-over.
	if s.Rebrief = !s.converses(); s.Rebrief || p.offer(s, reminder) {
		s.Reminders = sent.Again(p.now, "")
		p.note(journal.Entry{Kind: foreman.SeatReminded, Seat: s.name, Ticket: t.ID, Text: fmt.Sprintf("%d of %d", sent.Count+1, p.live.Limits.Reminders)})
	}
}

// attended reports whether a person is attached to the seat, or may be. It believes a yes for a while, as asking starts a process.
func (p *pass) attended(s *occupant) bool {
	if p.now.Sub(p.foreman.watched[s.name]).Abs() < 30*time.Second {
		return true
	}
	pane, err := p.sight(s)
	if pane.Attached {
		p.foreman.watched[s.name] = p.now
	}
	return pane.Attached || fault.Is(err, fault.NotYet)
}

func (p *pass) park(seen ticket.Summary, why string) {
	p.move(seen, func(c *ledger.Change, t *ticket.Ticket) error { return c.Park(t, ticket.ForRepair, why) })
}

// drop parks a ticket for a failure that may be the seat's own.
func (p *pass) drop(s *occupant, t ticket.Summary, why string) {
	p.books().Meter(s.name).Drop(t.ID, p.now)
	p.park(t, why)
}

// reviewBench restores a seat's standing once it has finished a ticket.
func (p *pass) reviewBench(s *occupant) {
	meter := p.books().Meter(s.name)
	if len(meter.Dropped) == 0 {
		return
	}
	t, err := p.view.Ticket(meter.Ticket)
	if err == nil && !t.HeldBy(s.name) && !slices.Contains(t.Former, s.name) && t.State != ticket.Parked && t.State != ticket.Cancelled {
		meter.Dropped = nil
	}
}

func (p *pass) lost(s *occupant) bool {
	return s.heard && s.State == provider.Unknown && s.Agent.State == provider.Unknown && p.now.Sub(s.Since) > lostAfter
}

// reportSeat keeps the notices about a running seat.
func (p *pass) reportSeat(s *occupant) {
	if !s.heard && s.Launch != nil && !s.Launch.Over {
		return // nothing new is known of it yet
	}
	p.notify(notice.Notice{
		Cause: notice.Cause{Kind: notice.Permission, Subject: s.name}, Seat: s.name,
		Text: fmt.Sprintf("%s is waiting for a person: %s.", s.name, s.Agent.Reason),
	}, s.heard && s.Agent.State == provider.Asking)
	meter := p.books().Meter(s.name)
	stuck := notice.Notice{Cause: notice.Cause{Kind: foreman.SeatStuck, Subject: s.name}, Seat: s.name, Command: "gitrig fresh " + s.name}
	if !meter.BenchedUntil().IsZero() {
		stuck.Text = fmt.Sprintf("%[1]s has failed %[2]d tickets in a row (%[3]s), so it is given another only now and then. `gitrig peek %[1]s` shows its screen, and `%[4]s` puts it back to work.",
			s.name, len(meter.Dropped), strings.Join(meter.Dropped, ", "), stuck.Command)
	} else if p.lost(s) && !p.turnFailed(s) {
		stuck.Text = fmt.Sprintf("%s is in a state that gitrig does not know, and gets no work: %s.", s.name, s.Agent.Reason)
	} else if t, holds := seat.Current(p.held[s.name]); holds && s.Failures.On(handoverID(t)).Excused >= 2*failuresBeforeGivingUp {
		stuck.Text, stuck.Command = fmt.Sprintf("%s cannot be handed ticket %s, which waits and is tried again: %s.", s.name, t.ID, s.Failures.Reason), ""
	}
	p.notify(stuck, stuck.Text != "")
}

// moveWork takes tickets from a seat that is out for long, if another desk could have them, and reports whether it did.
func (p *pass) moveWork(s *occupant) (moved bool) {
	if p.foreman.situation.Running[s.name] || s.chore != "" {
		return false
	}
	for _, t := range p.held[s.name] {
		hold := p.decide(s, foreman.WorkOn(t))
		why := hold.Reason
		switch {
		case s.row.Disabled != "":
			why = "it is disabled"
		case s.Crashes.Count >= crashesBeforeNotice && !s.heard:
			why = "it keeps failing"
		case p.lost(s) && !p.turnFailed(s):
			why = "its state is unknown"
		case !p.foreman.situation.ShouldMove(t, hold):
			continue
		}
		// A ticket that leaves a builder goes back to the queue, and so must be admitted as a new one.
		desks, _ := p.desks(foreman.WorkToBegin(t), p.foreman.situation)
		desks = seat.Admitted(p.home, p.live, desks, t.Project)
		other := desk.Choose(desk.RoleFor(t), t, desks).Seat
		if other != s.name && slices.ContainsFunc(desks, func(d desk.Desk) bool { return d.Name == other && !d.Away }) {
			p.requeue(t, fmt.Sprintf("taken from %s, as %s", s.name, why))
			moved = true
		}
	}
	return moved
}

// freshen gives a blank session to a seat between tickets whose conversation is large, or ended in an error.
func (p *pass) freshen(s *occupant) {
	meter, idle := p.books().Meter(s.name), p.now.Sub(s.Since)
	if s.State != s.Agent.State {
		idle = 0
	}
	why := ""
	switch {
	case !s.converses() || meter.CutShort:
	case p.turnFailed(s) && p.lost(s):
		why = "its last turn failed"
	case s.idle() && s.Session != "" && foreman.WantsFresh(p.live.Limits, s.row, s.Agent.Gauges, idle):
		why = "its conversation had " + humanize.Comma(s.Agent.Gauges.ContextTokens) + " tokens"
	}
	if why == "" {
		return
	}
	// Mail that waits may be about the conversation.
	if _, waiting, _ := p.view.NextMail(s.name); waiting == 0 && !p.attended(s) {
		s.Session = ""
		p.launch(s)
		p.note(journal.Entry{Kind: journal.SeatFresh, Seat: s.name, Text: why})
	}
}
