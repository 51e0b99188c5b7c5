package tick

import (
	"fmt"
	"slices"

	"gitrig/pkg/attention"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// routeQuestions gives seats the work of reviewing and repairing questions, and tells the operator when none does it.
func (p *pass) routeQuestions() error {
	standing, lapsed, err := p.view.Questions()
	if err != nil {
		return err
	}
	overdue := false
	orchestrator, _ := p.live.Orchestrator()
	for _, q := range standing {
		if !q.WaitsForSeat() {
			continue
		}
		overdue = overdue || q.Overdue(p.now)
		if name, due := q.Next(p.ableSeats(q), orchestrator.Name, p.now); due && p.hold == nil {
			p.write(func(c *ledger.Change) error { return giveQuestion(c, q, name) })
		}
	}
	p.notify(notice.Notice{Cause: question.Unattended, Text: fmt.Sprintf(
		"No seat has reviewed or repaired a question for %s.\n`gitrig status` says why the planners and reviewers do not work. "+
			"Meanwhile you can read such questions, unchecked, under Agent review (v in the inbox), and answer them.", text.Age(question.Patience)),
	}, overdue)

	marks, err := attention.Lapsed(p.view)
	if len(lapsed)+len(marks) > 0 {
		p.write(sweepInbox)
	}
	return err
}

// ableSeats returns the seats that will read mail before long, and are not at work on another wording of the question.
func (p *pass) ableSeats(q question.Question) []rig.Seat {
	return slices.DeleteFunc(slices.Clone(p.live.Seats), func(row rig.Seat) bool {
		s := p.seats[row.Name]
		if s == nil || row.Disabled != "" || row.Provider == rig.Shell || s.Away || s.Cause == seat.ForOperator || s.State == provider.Dead {
			return true
		}
		if !s.offerOpen() && s.Agent.State != provider.Busy {
			return false
		}
		sent, err := p.view.SentForReview(row.Name)
		return err != nil || !slices.Contains([]string{"", q.Digest()}, sent.Digest(q.Ticket))
	})
}

func giveQuestion(c *ledger.Change, seen question.Question, name string) error {
	t, err := c.Ticket(seen.Ticket)
	if err != nil {
		return err
	}
	q, err := c.Question(t)
	if q == nil || !q.Since().Equal(seen.Since()) || len(q.Given) != len(seen.Given) {
		return err
	}
	if q.Stage() == question.NeedsReview {
		earlier, err := c.SentForReview(name)
		if err != nil {
			return err
		}
		c.Put(question.SentPath(name), earlier.With(*q))
	}
	sent, err := c.Send(mail.Message{To: name, Text: q.Job(t.Title), Ticket: t.ID})
	q.Given = append(q.Given, question.Assignment{Seat: name, At: c.Now, Message: sent.Number})
	c.Put(question.Path(t.ID), q)
	return err
}

// sweepInbox removes the records of questions and items that no longer wait.
func sweepInbox(c *ledger.Change) error {
	_, lapsed, err := c.Questions()
	if err != nil {
		return err
	}
	paths, err := attention.Lapsed(c.View)
	for _, q := range lapsed {
		c.RecallJobs(q)
		paths = append(paths, question.Path(q.Ticket))
	}
	for _, path := range paths {
		c.Delete(path)
	}
	return err
}
