package tick

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/files"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// failuresBeforeGivingUp is how often in a row a seat may fail to take one message.
const failuresBeforeGivingUp = 4

// settle records each acknowledgement, and counts each failure to take a message.
func (p *pass) settle() error {
	for _, s := range p.seats {
		if s.offered != "" && s.heard && !s.offerOpen() {
			if failure := s.Agent.Failure; failure != nil && s.Agent.Acknowledged != s.offered {
				p.fail(s, s.offered, failure.Reason, s.report.Status.State == provider.LoggedOut || s.report.Status.State == provider.Limited)
			} else {
				*s.failures(s.offered) = seat.Tries{}
			}
			s.offered = ""
		}
		for _, t := range p.held[s.name] {
			if t.Told != t.Claim && s.Agent.Acknowledged == handoverID(t) {
				p.move(t, func(c *ledger.Change, t *ticket.Ticket) error { return told(c, t, s.Carried) })
			}
		}
	}
	return nil
}

// fail counts a failed attempt at a message. One that is excused, as any is on a full disk, parks no ticket.
func (t *Tick) fail(s *occupant, id, reason string, excused bool) {
	tries := s.failures(id)
	if *tries = tries.On(id).Again(clock.Now(), reason); excused || files.DiskFull(t.home.Dir) {
		tries.Excused++
	}
}

// deliver offers each seat its next message: what a new session needs, then mail in order, then its ticket.
// Mail that keeps failing holds up only the mail behind it.
func (p *pass) deliver() error {
	mailboxes, err := p.view.Mailboxes()
	errs := []error{err}
	for _, s := range p.occupants() {
		var next *mail.Message
		if slices.Contains(mailboxes, s.name) {
			next, err = p.nextMail(s)
			if errs = append(errs, err); err != nil || next != nil && p.settleMail(s, *next) {
				continue
			}
		}
		switch {
		case !s.listening() || p.hold.HoldsMail(p.now):
		case s.Agent.State == provider.Busy:
			errs = append(errs, p.interrupt(s, next))
		case !p.mayTurn(s) || p.greet(s):
		case next != nil && (p.offerMail(s, *next) || s.MailFailures.On(next.ID()).Count < failuresBeforeGivingUp):
		case p.hold == nil:
			errs = append(errs, p.handOver(s))
		}
	}
	return errors.Join(errs...)
}

// nextMail passes over the mail about a claim of which the seat has yet to be told: that goes with the hand-over.
func (p *pass) nextMail(s *occupant) (*mail.Message, error) {
	standsAlone := func(m mail.Message) bool {
		return !slices.ContainsFunc(p.held[s.name], func(t ticket.Summary) bool { return t.Told != t.Claim && m.IsAbout(t) })
	}
	first, _, err := p.view.NextMail(s.name)
	if err != nil || standsAlone(first) {
		return &first, err
	}
	waiting, err := p.view.Mail(s.name)
	if i := slices.IndexFunc(waiting, standsAlone); i >= 0 {
		return &waiting[i], nil
	}
	return nil, err
}

// told records that a seat has taken a hand-over, and with it the mail that it carried.
func told(c *ledger.Change, t *ticket.Ticket, carried int64) error {
	t.Told = t.Claim
	c.Save(t, journal.TicketTold, "")
	waiting, err := c.Mail(t.Seat)
	for _, m := range waiting {
		if m.IsAbout(t.Summary) && m.Number <= carried {
			err = errors.Join(err, c.Settle(m, journal.MailDelivered, "with its ticket"))
		}
	}
	return err
}

// settleMail takes a message out of the mailbox if it has been acknowledged, is void, or cannot be delivered.
func (p *pass) settleMail(s *occupant, m mail.Message) bool {
	outcome, why := journal.MailDropped, ""
	failures := s.MailFailures.On(m.ID())
	switch {
	case s.Agent.Acknowledged == m.ID():
		outcome = journal.MailDelivered
	case m.Claim != 0 && !s.offerOpen() && !slices.ContainsFunc(p.held[s.name], m.IsAbout):
		why = fmt.Sprintf("ticket %s has moved on", m.Ticket)
	case m.Advisory && !s.offerOpen() && (failures.Count >= failuresBeforeGivingUp || failures.Count > 0 && !s.converses()):
		why = failures.Reason
	default:
		if failures.Count >= failuresBeforeGivingUp {
			p.notify(notice.Notice{
				Cause: notice.Cause{Kind: notice.MailFailed, Subject: s.name}, Seat: s.name,
				Text: fmt.Sprintf("%[1]s does not take its mail: %[2]s. The mail waits and is tried again; `gitrig peek %[1]s` shows its screen.", s.name, failures.Reason),
			}, true)
		}
		return false
	}
	p.write(func(c *ledger.Change) error { return c.Settle(m, outcome, why) })
	return true
}

// interrupt gives an agent in mid-turn its mail, if any of that is urgent.
func (p *pass) interrupt(s *occupant, next *mail.Message) error {
	if !s.converses() || next == nil {
		return nil
	}
	waiting, err := p.view.Mail(s.name)
	if slices.ContainsFunc(waiting, func(m mail.Message) bool { return m.Urgent }) {
		p.offerMail(s, *next)
	}
	return err
}

// greet gives a new launch the start-up messages of its rig's files, and reports whether any is still to be taken.
func (p *pass) greet(s *occupant) bool {
	brief, _ := p.live.Brief(s.row)
	messages := brief.Startup
	if s.Launch.Resumed {
		messages = brief.Resume
	}
	for ; s.Launch.Greeted < len(messages); s.Launch.Greeted++ {
		if id := fmt.Sprintf("start-%.8s-%d", s.Launch.Mark, s.Launch.Greeted); s.Agent.Acknowledged != id {
			p.offer(s, provider.Message{ID: id, From: ledger.System.Name, Text: messages[s.Launch.Greeted]})
			return true
		}
	}
	return false
}

func (p *pass) offerMail(s *occupant, m mail.Message) bool {
	return p.offer(s, provider.Message{ID: m.ID(), From: m.From, Text: m.Text})
}

// rested reports whether the pause after the last failure of a message is over.
func (p *pass) rested(s *occupant, id string) bool {
	failures := s.failures(id).On(id)
	if failures.Count == 0 {
		return true
	}
	// Trouble with the machine can end at any moment, so it lengthens the pause only so far.
	const mostExcused = 5
	retry := failures.Last.Add(backOff(failures.Count - max(0, failures.Excused-mostExcused)))
	s.wait = wait{fmt.Sprintf("it did not take a message (%s); the next try is at %s", failures.Reason, retry.Local().Format(time.TimeOnly)), seat.Crashed}
	return p.due(retry)
}

// offer sends a message to the seat's runner, and reports whether it went.
func (p *pass) offer(s *occupant, message provider.Message) bool {
	if !p.rested(s, message.ID) {
		return false
	}
	// What a seat is told must not be undone by a power cut.
	if err := p.ledger.Store.Sync(); err != nil {
		s.wait = wait{"STATE cannot be synced: " + err.Error(), seat.ForHost}
		return false
	}
	p.begin(s, message)
	conn := s.conn
	s.offers, s.offered = s.offers+1, message.ID
	go func() {
		if conn.Send(message) != nil {
			_ = conn.Close()
		}
	}()
	return true
}
