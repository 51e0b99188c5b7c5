// Package question defines what a seat asks the operator, and the review that it must pass first.
package question

import (
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// The events in a question's way.
const (
	Asked     journal.Kind = "question.asked"
	Passed    journal.Kind = "question.passed"
	Failed    journal.Kind = "question.failed"
	Answered  journal.Kind = "question.answered"
	Withdrawn journal.Kind = "question.withdrawn"
)

// Unattended is the one notice that questions have long waited for a seat to review or repair them.
var Unattended = notice.Cause{Kind: "unreviewed-questions", Subject: "rig"}

// MaxFailures is how many failed reviews in a row park a ticket as stuck.
const MaxFailures = 3

// Question is the record of one asking. A ticket has at most one that is open.
type Question struct {
	Ticket string `json:"ticket"`
	Draft
	Asker string    `json:"asker"`
	Asked time.Time `json:"asked"`
	// Review is the last verdict. It counts only for the digest that it names.
	Review *Review `json:"review,omitempty"`
	// Failures counts the failed reviews that led up to this wording, and its own.
	Failures int `json:"failures,omitempty"`
	// Given lists the seats that were asked to review or repair it, since it last changed.
	Given []Assignment `json:"given,omitempty"`
	// Returned is the claim under which a failed review gave the ticket back to its holder.
	Returned int `json:"returned,omitempty"`
	// Before is how the ticket was parked already, if it was.
	Before *ticket.Parking `json:"before,omitempty"`
	Answer *Answer         `json:"answer,omitempty"`
}

// Review is a verdict on one exact draft. One with no Reason is a receipt.
type Review struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Digest string    `json:"digest"`
	Reason string    `json:"reason,omitempty"` // why it failed
}

// Answer is the operator's word.
type Answer struct {
	Text string    `json:"text"`
	At   time.Time `json:"at"`
	// Version is the question as it was answered.
	Version string `json:"version"`
}

// Stage is what a question waits for.
type Stage string

// The stages.
const (
	NeedsReview Stage = "needs-review"
	NeedsRepair Stage = "needs-repair"
	NeedsAnswer Stage = "needs-answer"
)

// Awaited says in words what ends the stage.
func (s Stage) Awaited() string {
	return map[Stage]string{NeedsReview: "another seat's review", NeedsRepair: "repair", NeedsAnswer: "the operator's answer"}[s]
}

// Stage says what the question waits for.
func (q Question) Stage() Stage {
	switch {
	case q.Review == nil || q.Review.Digest != q.Digest():
		return NeedsReview
	case q.Review.Reason != "":
		return NeedsRepair
	}
	return NeedsAnswer
}

// Since is when the question came into its stage.
func (q Question) Since() time.Time {
	if q.Stage() == NeedsReview {
		return q.Asked
	}
	return q.Review.At
}

// Parks reports whether a ticket waits for the answer to a question.
func Parks(t *ticket.Ticket) bool {
	return t.State == ticket.Parked && t.Parking.Kind == ticket.ForAnswer
}

// Stands reports whether the question still matters: its ticket waits for it, or is with its holder to repair it.
func (q Question) Stands(t *ticket.Ticket) bool {
	if q.Returned != 0 {
		return t.Claim == q.Returned && t.State != ticket.Parked
	}
	return Parks(t)
}

// Version names this asking together with the request that it is about. An answer is for one version.
func (q Question) Version(t *ticket.Ticket) string {
	return Fingerprint(q.Digest(), q.Asked.Format(time.RFC3339Nano), t.Title, t.Body)
}

// CheckAsker refuses an actor who may not park the ticket with a question.
func CheckAsker(t *ticket.Ticket, by ticket.Actor) error {
	switch {
	case t.State == ticket.Parked && t.Parking.Kind == ticket.ForApproval:
		return fault.Refused.Errorf("ticket %[1]s already waits for the operator's approval: add what they should know with `gitrig ticket note %[1]s`", t.ID)
	case by.Directs():
		return nil
	case t.State == ticket.Parked && !Parks(t):
		return fault.Refused.Errorf("ticket %s is already parked (%s): only the operator or a planner may ask about it", t.ID, t.Parking.Reason)
	case t.Seat != "" && t.Seat != by.Name:
		return fault.Refused.Errorf("ticket %[1]s is with %[2]s, so %[3]s cannot park it: write to them with `gitrig send %[2]s`", t.ID, t.Seat, by.Name)
	case t.HeldBy(by.Name) && by.Claim != 0 && by.Claim != t.Claim:
		return fault.Refused.Errorf("ticket %s has changed hands since %s was given it: end this turn and wait to be told again", t.ID, by.Name)
	}
	return t.CheckWriter(by, "ask about")
}

// Ask returns the question that a clean draft makes. standing is the ticket's open question, or nil.
func Ask(t *ticket.Ticket, standing *Question, draft Draft, by ticket.Actor, now time.Time) (Question, error) {
	q := Question{Ticket: t.ID, Draft: draft, Asker: by.Name, Asked: now}
	if err := CheckAsker(t, by); err != nil {
		return q, err
	}
	if t.State == ticket.Parked && !Parks(t) {
		q.Before = t.Parking
	}
	switch {
	case standing == nil:
		return q, nil
	case standing.Digest() != draft.Digest():
		q.Failures, q.Before = standing.Failures, standing.Before
		return q, nil
	case standing.Stage() == NeedsRepair:
		return q, fault.Refused.Errorf("%s failed this very question: %s\nChange it to meet that, or go on without it", standing.Review.By, standing.Review.Reason)
	}
	return q, ticket.ErrAlready
}

// Judge records a review: a receipt if reason is empty. digest, if set, is the draft that the reviewer read.
func (q *Question) Judge(by, digest, reason string, now time.Time) error {
	switch {
	case by == q.Asker:
		return fault.Refused.Errorf("%s asked the question on %s, so another seat must review it", by, q.Ticket)
	case digest != "" && digest != q.Digest():
		return fault.Refused.Errorf("the question on %[1]s has changed since you read it: read the new one with `gitrig question show %[1]s`, and pass its digest with --digest", q.Ticket)
	case q.Stage() != NeedsReview && q.Review.Reason == reason:
		return ticket.ErrAlready
	case q.Returned != 0:
		return fault.Refused.Errorf("the question on %s has gone back to %s: review it when it is asked again", q.Ticket, q.Asker)
	}
	q.Review, q.Given = &Review{By: by, At: now, Digest: q.Digest(), Reason: reason}, nil
	if reason != "" {
		q.Failures++
	}
	return nil
}

// CheckWithdrawer refuses an actor who may not take the question back. Once it has a receipt, it is the
// operator's to decide, and only its asker may spare them that.
func (q Question) CheckWithdrawer(by ticket.Actor) error {
	if by.Name == q.Asker || by.Type == "" || by.Directs() && q.Stage() != NeedsAnswer {
		return nil
	}
	return fault.Refused.Errorf("%s asked the question on %s, so %s cannot withdraw it: review it with `gitrig question review %[2]s`", q.Asker, q.Ticket, by.Name)
}

// Dir is the directory in STATE of the questions that are open.
const Dir = "questions/open"

// Path is the file in STATE of a ticket's open question.
func Path(id string) string { return Dir + "/" + id + ".json" }

// AnsweredPath is the file in STATE that lists a ticket's answered questions, oldest first.
func AnsweredPath(id string) string {
	return "questions/answered/" + id[:1] + "/" + id[1:2] + "/" + id + ".json"
}
