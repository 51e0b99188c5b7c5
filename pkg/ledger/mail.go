package ledger

import (
	"strconv"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Mailboxes returns the seats for which mail waits.
func (v View) Mailboxes() ([]string, error) { return v.List(mail.Dir) }

// Mail returns what waits for a seat, oldest first.
func (v View) Mail(seat string) ([]mail.Message, error) {
	return All[mail.Message](v, mail.Dir+"/"+seat)
}

// NextMail returns the oldest message that waits for a seat, and how many wait.
func (v View) NextMail(seat string) (next mail.Message, waiting int, err error) {
	names, err := v.List(mail.Dir + "/" + seat)
	if len(names) == 0 {
		return next, 0, err
	}
	next, _, err = Get[mail.Message](v, mail.Dir+"/"+seat+"/"+names[0])
	return next, len(names), err
}

// Send stores a message from the actor, filling in its number, sender and time.
func (c *Change) Send(m mail.Message) (mail.Message, error) {
	if err := ticket.CheckText("the message", m.Text); err != nil {
		return m, err
	}
	live, err := c.Live()
	if err != nil {
		return m, err
	}
	seat, err := live.Seat(m.To)
	if err != nil {
		return m, err
	}
	if seat.Provider == rig.Shell {
		return m, fault.Refused.Errorf("%s is a shell for people, and takes no mail: use `gitrig attach %[1]s`", seat.Name)
	}
	if waiting, err := c.List(mail.Dir + "/" + seat.Name); err != nil {
		return m, err
	} else if len(waiting) >= mail.MaxPending && !m.Advisory {
		return m, fault.Refused.Errorf("%d messages already wait for %s, which is the limit: `gitrig status` says why it reads none", len(waiting), seat.Name)
	}
	m.From, m.To, m.Sent = c.Actor.Name, seat.Name, c.Now
	m.Number = c.Log(journal.Entry{Kind: journal.MailSent, Seat: m.To, Ticket: m.Ticket, Text: m.Text})
	c.Put(m.Path(), m)
	return m, nil
}

// sendNews mails what is on the ticket too, so a seat that has left the table or reads no mail does not fail the change.
func (c *Change) sendNews(t *ticket.Ticket, m mail.Message) {
	if _, err := c.Send(m); err != nil {
		c.Log(journal.Entry{Kind: journal.MailDropped, Ticket: t.ID, Seat: m.To, Text: err.Error()})
	}
}

// Settle takes a message out of its mailbox, as delivered or dropped. Git's history keeps its text.
func (c *Change) Settle(m mail.Message, outcome journal.Kind, why string) error {
	if _, waiting, err := Get[mail.Message](c.View, m.Path()); !waiting {
		return err
	}
	c.Delete(m.Path())
	c.Clear(notice.Cause{Kind: notice.MailFailed, Subject: m.To})
	c.Log(journal.Entry{Kind: outcome, Seat: m.To, Text: why, Data: map[string]string{"message": strconv.FormatInt(m.Number, 10)}})
	return nil
}

// Send asks for one message to each of the seats, or to all others that read mail.
type Send struct {
	All  bool     `json:"all,omitempty"`
	To   []string `json:"to"`
	Text string   `json:"text"`
}

// Apply replies with the messages' numbers.
func (r Send) Apply(c *Change) (Reply, error) {
	var reply Reply
	if r.All {
		live, err := c.Live()
		if err != nil {
			return reply, err
		}
		r.To = nil
		for _, seat := range live.Seats {
			if seat.Name != c.Actor.Name && seat.Provider != rig.Shell && seat.Disabled == "" {
				r.To = append(r.To, seat.Name)
			}
		}
	}
	if reply.Text = text.Count(len(r.To), "seat"); len(r.To) == 1 {
		reply.Text = r.To[0]
	}
	for _, seat := range r.To {
		m, err := c.Send(mail.Message{To: seat, Text: r.Text})
		if err != nil {
			return reply, err
		}
		reply.Numbers = append(reply.Numbers, m.Number)
	}
	return reply, nil
}
