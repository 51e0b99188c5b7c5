package attention

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/question"
	"gitrig/pkg/ticket"
)

// reading is the records that items are made from.
type reading struct {
	view      ledger.View
	notices   map[string]notice.Notice // by id
	questions map[string]question.Question
	marks     map[string]mark
	tickets   map[string]*ticket.Ticket
}

func read(view ledger.View) (*reading, error) {
	r := &reading{
		view: view, notices: map[string]notice.Notice{}, questions: map[string]question.Question{},
		marks: map[string]mark{}, tickets: map[string]*ticket.Ticket{},
	}
	questions, questionsErr := ledger.All[question.Question](view, question.Dir)
	for _, q := range questions {
		// Its item needs the ticket too, which is read only this once.
		if t, err := r.ticket(q.Ticket); err == nil && q.Stands(t) {
			r.questions[q.Ticket] = q
		} else if !fault.Is(err, fault.NotFound) {
			questionsErr = cmp.Or(questionsErr, err)
		}
	}
	marks, marksErr := ledger.All[mark](view, marksDir)
	for _, m := range marks {
		r.marks[m.Key] = m
	}
	notices, err := view.Notices()
	for _, n := range notices {
		r.notices[n.ID()] = n
	}
	return r, cmp.Or(questionsErr, marksErr, err)
}

func (r *reading) ticket(id string) (t *ticket.Ticket, err error) {
	if r.tickets[id] == nil {
		r.tickets[id], err = r.view.Ticket(id)
	}
	return r.tickets[id], err
}

// item returns the waiting item with a key, as it is now.
func (r *reading) item(key string) (Item, error) {
	if n, found := r.notices[key]; found {
		return r.noticeItem(n), nil
	}
	t, err := r.ticket(key)
	if fault.Is(err, fault.NotFound) || err == nil && t.State != ticket.Parked {
		err = fault.Refused.Errorf("%s has left the inbox, so nothing was done", key)
	}
	if err != nil {
		return Item{}, err
	}
	return r.ticketItem(t), nil
}

func about(t *ticket.Ticket) Item {
	return Item{
		Ref: Ref{Key: t.ID}, Ticket: t.ID, Title: t.Title, State: t.State, Project: t.Project,
		Seat: t.Seat, Owner: t.Seat, Author: t.Author, Since: t.Entered, priority: t.Priority,
	}
}

// ticketItem is the item for a ticket that is parked or has a question.
func (r *reading) ticketItem(t *ticket.Ticket) Item {
	item := about(t)
	item.HoldsUp = 1
	if q, asked := r.questions[t.ID]; asked {
		item.Kind, item.Question, item.Text, item.Seat, item.Since, item.Version = Question, &q, q.Text, q.Asker, q.Asked, q.Version(t)
		if q.Stage() == question.NeedsAnswer {
			item.Command = q.Command
		}
		return r.marked(item)
	}
	item.Kind, item.Text, item.Command = Stuck, t.Parking.Reason, "gitrig ticket reopen "+t.ID
	switch t.Parking.Kind {
	case ticket.ForApproval:
		item.Kind = Approval
	case ticket.ForTriage:
		item.Kind = Triage
	case ticket.ForLater:
		item.Kind, item.Until, item.undated = Later, t.Parking.Until, t.Parking.Until.IsZero()
	}
	if n, found := r.noticeOf(notice.Parked, t.ID); found {
		item.Text, item.Command = n.Text, cmp.Or(n.Command, item.Command)
	}
	item.Version = question.Fingerprint(item.Text, item.Command, t.Commit, t.Title, t.Body, strconv.Itoa(t.Claim))
	return r.marked(item)
}

func (r *reading) noticeOf(kind notice.Kind, subject string) (notice.Notice, bool) {
	n, found := r.notices[notice.Cause{Kind: kind, Subject: subject}.ID()]
	return n, found
}

func (r *reading) noticeItem(n notice.Notice) Item {
	title, _, _ := strings.Cut(n.Text, "\n")
	return r.marked(Item{
		Ref:  Ref{Key: n.ID(), Version: question.Fingerprint(n.Text, n.Command, n.Raised.Format(time.RFC3339Nano))},
		Kind: Notice, Notice: n.Kind, Ticket: n.Ticket, Title: title, Text: n.Text, Command: n.Command, Seat: n.Seat, Owner: n.Seat, Since: n.Raised,
		cause: n.Cause,
	})
}

// marked adds what the operator has done about the item.
func (r *reading) marked(item Item) Item {
	m := r.marks[item.Key]
	if m.Version == item.Version {
		item.Until, item.undated = m.Until, false
	}
	if m.Run != nil && m.Run.For == item.occasion() {
		item.Run = m.Run
	}
	return item
}

// occasion is what a run belongs to. Editing a ticket does not earn its question's command a second run.
func (i Item) occasion() string {
	if i.Question != nil {
		return question.Fingerprint(i.Question.Digest(), i.Question.Asked.Format(time.RFC3339Nano))
	}
	return i.Version
}
