package tick

import (
	"fmt"
	"time"

	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// reminders are the pauses before each reminder to a seat that is idle with a ticket, and before parking it.
var reminders = []time.Duration{10 * time.Second, 30 * time.Second, 90 * time.Second, 10 * time.Second}

// heal reminds seats that have stopped short, and parks the tickets that will not move.
func (p *pass) heal() error {
	for _, s := range p.occupants() {
		p.notify(notice.Notice{
			Cause: notice.Cause{Kind: notice.Permission, Subject: s.name}, Seat: s.name,
			Text: fmt.Sprintf("%[1]s is asking: %[2]s. Answer it with `gitrig attach %[1]s`.", s.name, s.Agent.Reason),
		}, s.heard && s.Agent.State == provider.Asking)
		t, holds := seat.Current(p.held[s.name])
		if !holds || p.hold != nil {
			continue
		}
		if failures := s.Failures.On(handoverID(t)); failures.Count >= failuresBeforeGivingUp {
			p.park(t, fmt.Sprintf("%s failed to take it %d times: %s", s.name, failures.Count, failures.Reason))
		} else if t.Told == t.Claim && s.idle() && s.State == provider.Idle && !s.Rebrief {
			p.remind(s, t)
		}
	}
	return nil
}

func (p *pass) remind(s *occupant, t ticket.Summary) {
	sent := s.Reminders.On(handoverID(t))
	at := s.Since.Add(reminders[min(sent.Count, len(reminders)-1)])
	if !p.due(at) {
		s.wait = wait{fmt.Sprintf("its turn ended with ticket %s unfinished; the rig looks again at %s", t.ID, at.Local().Format(time.TimeOnly)), seat.NoWork}
		return
	}
	if sent.Count >= len(reminders)-1 {
		p.park(t, fmt.Sprintf("%s did not finish it after %s", s.name, text.Count(sent.Count, "reminder")))
		return
	}
	if !p.mayTurn(s) || !p.mayHandOver(s, t) {
		return
	}
	s.Reminders = sent.Again(p.now, "")
	if !s.converses() {
		s.Rebrief = true // a program that remembers nothing needs the whole hand-over
		return
	}
	p.offer(s, provider.Message{ID: fmt.Sprintf("%s-reminder-%d", sent.Of, sent.Count), From: ledger.System.Name, Text: mail.Reminder(t), Ticket: t.ID})
}

func (p *pass) park(seen ticket.Summary, why string) {
	p.move(seen, func(c *ledger.Change, t *ticket.Ticket) error { return c.Park(t, ticket.ForRepair, why) })
}
