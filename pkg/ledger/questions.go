package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/question"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func questionRequests() []Request {
	return []Request{AskQuestion{}, ReviewQuestion{}, WithdrawQuestion{}}
}

// Question returns the question that stands on a ticket, or nil.
func (v View) Question(t *ticket.Ticket) (*question.Question, error) {
	q, found, err := Get[question.Question](v, question.Path(t.ID))
	if !found || !q.Stands(t) {
		return nil, err
	}
	return &q, nil
}

// Questions returns the questions that stand, oldest first, and those whose tickets have moved on.
func (v View) Questions() (standing, lapsed []question.Question, err error) {
	all, err := All[question.Question](v, question.Dir)
	for _, q := range all {
		t, err := v.lookUp(q.Ticket)
		switch {
		case err != nil:
			return nil, nil, err
		case t != nil && q.Stands(t):
			standing = append(standing, q)
		default:
			lapsed = append(lapsed, q)
		}
	}
	slices.SortStableFunc(standing, func(a, b question.Question) int { return a.Asked.Compare(b.Asked) })
	return standing, lapsed, err
}

// Answered returns a ticket's answered questions, oldest first.
func (v View) Answered(t *ticket.Ticket) ([]question.Question, error) {
	answered, _, err := Get[[]question.Question](v, question.AnsweredPath(t.ID))
	return answered, err
}

// OpenQuestion is Question for a ticket that must have one.
func (v View) OpenQuestion(t *ticket.Ticket) (*question.Question, error) {
	q, err := v.Question(t)
	if q == nil && err == nil {
		err = fault.Refused.Errorf("ticket %s is %s and has no open question: `gitrig inbox` lists those that do", t.ID, t.Where())
	}
	return q, err
}

// SentForReview returns what a seat was asked to review and has not judged.
func (v View) SentForReview(seat string) (question.Sent, error) {
	sent, _, err := Get[question.Sent](v, question.SentPath(seat))
	return sent, err
}

// asking is Move with a reply that also says what the ticket's question now waits for.
func (on On) asking(c *Change, move func(*ticket.Ticket, ticket.Actor) error) (Reply, error) {
	var moved *ticket.Ticket
	reply, err := on.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		moved = t
		return move(t, by)
	})
	if moved != nil && question.Parks(moved) {
		if q, _ := c.Question(moved); q != nil {
			reply.Text += ", and its question waits for " + q.Stage().Awaited()
		}
	}
	return reply, err
}

// remark adds a note that the ticket's next holder must have, whatever its count of notes.
func (c *Change) remark(t *ticket.Ticket, format string, args ...any) {
	t.Notes = append(t.Notes, ticket.Note{By: c.Actor.Name, At: c.Now, Text: fmt.Sprintf(format, args...)})
}

// RecallJobs drops the mail that still waits to ask a seat to review or repair a question, which would waste a turn.
// The actor's own is being read, and is settled as any other.
func (c *Change) RecallJobs(q question.Question) {
	for _, given := range q.Given {
		if given.Seat != c.Actor.Name || c.Actor.ByOperator {
			c.fail(c.Settle(mail.Message{To: given.Seat, Number: given.Message}, journal.MailDropped, "the question on "+q.Ticket+" has moved on"))
		}
	}
}

// AskQuestion parks a ticket with a question for the operator.
type AskQuestion struct {
	On
	question.Draft
}

// Apply voids the review of an earlier wording. Asking the same again changes nothing.
func (r AskQuestion) Apply(c *Change) (Reply, error) {
	draft, err := r.Clean()
	if err != nil {
		return Reply{}, err
	}
	return r.asking(c, func(t *ticket.Ticket, by ticket.Actor) error {
		standing, err := c.Question(t)
		if err != nil {
			return err
		}
		q, err := question.Ask(t, standing, draft, by, c.Now)
		if err != nil {
			return err
		}
		if len(t.Notes) >= ticket.MaxNotes {
			return fault.Refused.Errorf("ticket %s has reached the limit of %d notes: go on in a new ticket", t.ID, ticket.MaxNotes)
		}
		if err := t.Park(ticket.ForAnswer, text.Clip(text.Line(q.Text), journal.MaxText)); err != nil {
			return err
		}
		c.remark(t, "Question for the operator: %s", draft)
		c.Save(t, question.Asked, q.Text)
		if standing != nil {
			c.RecallJobs(*standing)
		}
		c.Clear(notice.Cause{Kind: notice.Parked, Subject: t.ID})
		c.Put(question.Path(t.ID), q)
		return nil
	})
}

// ReviewQuestion passes a question on to the operator, or fails it with a reason.
type ReviewQuestion struct {
	On
	Pass   bool
	Reason string
	// Digest is the wording that the reviewer read. By default it is the one that the seat was sent, if any.
	Digest string
}

// Apply gives a failed question's ticket back to the seat that asked, if that seat was working on it.
func (r ReviewQuestion) Apply(c *Change) (Reply, error) {
	if r.Pass {
		r.Reason = ""
	} else if err := ticket.CheckText("the reason", r.Reason); err != nil {
		return Reply{}, err
	}
	return r.asking(c, func(t *ticket.Ticket, by ticket.Actor) error {
		q, err := c.OpenQuestion(t)
		if err != nil {
			return err
		}
		sent, err := c.SentForReview(by.Name)
		if err != nil {
			return err
		}
		read := strings.ToLower(r.Digest)
		if read == "" && !c.Actor.ByOperator {
			read = sent.Digest(t.ID)
		}
		defer c.RecallJobs(*q)
		if err := q.Judge(by.Name, read, r.Reason, c.Now); err != nil {
			return err
		}
		if sent.Digest(t.ID) != "" {
			c.Put(question.SentPath(by.Name), sent.Without(t.ID))
		}
		if r.Pass {
			c.Save(t, question.Passed, q.Text)
			c.Put(question.Path(t.ID), q)
			return nil
		}
		c.remark(t, "The question did not reach the operator: %s\nGo on without them if that settles it, or else ask again so as to meet it.", r.Reason)
		stuck := q.Failures >= question.MaxFailures
		if from := t.Parking.From; !stuck && q.Before == nil && t.Seat == q.Asker && (from == ticket.Building || from == ticket.Review) {
			t.Resume()
			q.Returned = t.Claim
		}
		c.Save(t, question.Failed, r.Reason)
		if stuck {
			c.Delete(question.Path(t.ID))
			return c.Park(t, ticket.ForRepair, fmt.Sprintf("its question failed review %d times, last because: %s", q.Failures, text.Clip(r.Reason, journal.MaxText)))
		}
		c.Put(question.Path(t.ID), q)
		return nil
	})
}

// WithdrawQuestion takes back a question that needs no answer after all.
type WithdrawQuestion struct {
	On
	Reason string
}

// Apply leaves the ticket as it was before the question.
func (r WithdrawQuestion) Apply(c *Change) (Reply, error) {
	return r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		q, err := c.OpenQuestion(t)
		if err != nil {
			return err
		}
		if err := cmp.Or(ticket.CheckText("the reason", r.Reason), q.CheckWithdrawer(by)); err != nil {
			return err
		}
		defer c.RecallJobs(*q)
		c.Delete(question.Path(t.ID))
		c.remark(t, "The question is withdrawn, with no answer from the operator: %s", r.Reason)
		if question.Parks(t) && q.Before == nil {
			t.Resume()
		}
		c.Save(t, question.Withdrawn, r.Reason)
		if q.Before != nil {
			return c.Park(t, q.Before.Kind, q.Before.Reason)
		}
		return nil
	})
}

// AnswerQuestion is the operator's word on a ticket's question.
type AnswerQuestion struct {
	On
	Text string
	// Version, if set, is the question that the operator read.
	Version string
}

// Apply records the answer once, mails it to the ticket's owner and resumes the ticket. Repeating it changes nothing.
func (r AnswerQuestion) Apply(c *Change) (Reply, error) {
	if c.Actor != Operator {
		return Reply{}, fault.Refused.Errorf("only the operator answers a question: a seat can review it with `gitrig question review`")
	}
	if err := ticket.CheckText("the answer", r.Text); err != nil {
		return Reply{}, err
	}
	r.Text = strings.TrimSpace(r.Text)
	return r.Move(c, func(t *ticket.Ticket, _ ticket.Actor) error {
		q, err := c.Question(t)
		if err != nil {
			return err
		}
		answered, err := c.Answered(t)
		if err != nil {
			return err
		}
		for _, earlier := range slices.Backward(answered) {
			if earlier.Answer.Version == r.Version || r.Version == "" && q == nil {
				if earlier.Answer.Text == r.Text {
					return ticket.ErrAlready
				}
				return fault.Refused.Errorf("the question on %[1]s was already answered: %[2]q; add to that with `gitrig ticket note %[1]s`", t.ID, text.Clip(earlier.Answer.Text, journal.MaxText))
			}
		}
		switch {
		case q == nil || !question.Parks(t):
			return fault.Refused.Errorf("ticket %[1]s is %[2]s and waits for no answer: write to it with `gitrig ticket note %[1]s`", t.ID, t.Where())
		case r.Version != "" && r.Version != q.Version(t):
			return fault.Refused.Errorf("ticket %s or its question has changed since you read it: read it again", t.ID)
		}
		defer c.RecallJobs(*q)
		q.Answer, q.Given = &question.Answer{Text: r.Text, At: c.Now, Version: q.Version(t)}, nil
		c.Put(question.AnsweredPath(t.ID), append(answered, *q))
		c.Delete(question.Path(t.ID))
		c.remark(t, "Answer to %q: %s", t.Parking.Reason, r.Text)
		if q.Before != nil {
			t.Parking.Kind = q.Before.Kind // a ticket that was stuck gets its new allowance of rounds
		}
		// An answer may be a no, so it is not the triage that lets a stranger's text reach a builder.
		if t.Parking.Kind == ticket.ForTriage {
			t.Parking = q.Before
		} else {
			t.Resume()
		}
		waited := strconv.Itoa(int(c.Now.Sub(q.Asked).Seconds()))
		c.SaveWith(t, journal.Entry{Kind: question.Answered, Text: r.Text, Data: map[string]string{"waited": waited}})
		c.mailAnswer(t, q)
		return nil
	})
}

// mailAnswer writes to the ticket's holder, and to the asker if that is another seat.
func (c *Change) mailAnswer(t *ticket.Ticket, q *question.Question) {
	for _, seat := range slices.Compact([]string{t.Seat, q.Asker}) {
		if seat == "" || !(Actor{Name: seat}).IsSeat() {
			continue
		}
		m := mail.Message{To: seat, Text: fmt.Sprintf("The operator has answered the question on ticket %s (%s).\n\n%s\n\nAnswer: %s\n",
			t.ID, t.Title, q.Text, text.Clip(q.Answer.Text, question.MaxText))}
		if t.State == ticket.Parked {
			m.Text += fmt.Sprintf("\nThe ticket still waits for triage: `gitrig ticket reopen %[1]s` takes it on, and `gitrig ticket cancel %[1]s` declines it.\n", t.ID)
		} else if t.HeldBy(seat) {
			m.Ticket, m.Claim = t.ID, t.Claim
		}
		c.sendNews(t, m)
	}
}
