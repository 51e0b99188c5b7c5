package question

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/rig"
)

// How long a question waits.
const (
	// Turn is how long a seat has to review or repair it before another is asked too.
	Turn = 15 * time.Minute
	// Patience is how long it waits for seats in all before the operator is told.
	Patience = 45 * time.Minute
	// MaxGiven bounds the turns that one question can cost.
	MaxGiven = 3
)

// Assignment records that a seat was asked to review or repair a question.
type Assignment struct {
	Seat string    `json:"seat"`
	At   time.Time `json:"at"`
	// Message is the number of the mail that asked it.
	Message int64 `json:"message"`
}

// WaitsForSeat reports whether a seat has to be asked to move the question on.
// One that went back to the ticket's holder moves with the ticket.
func (q Question) WaitsForSeat() bool { return q.Stage() != NeedsAnswer && q.Returned == 0 }

// Overdue reports whether the question has waited for seats so long that the operator should know.
func (q Question) Overdue(now time.Time) bool {
	return q.WaitsForSeat() && now.Sub(q.Since()) >= Patience
}

// Next returns the seat to ask now, if it is time to ask one. able lists the seats that can take mail.
// The orchestrator comes first, then the other planners, then reviewers; a repair may also go to the asker.
func (q Question) Next(able []rig.Seat, orchestrator string, now time.Time) (string, bool) {
	if !q.WaitsForSeat() || len(q.Given) >= MaxGiven {
		return "", false
	}
	if n := len(q.Given); n > 0 && now.Sub(q.Given[n-1].At) < Turn {
		return "", false
	}
	const unfit = 4
	rank := func(seat rig.Seat) int {
		repair := q.Stage() == NeedsRepair
		switch {
		case slices.ContainsFunc(q.Given, func(a Assignment) bool { return a.Seat == seat.Name }), seat.Name == q.Asker && !repair:
			return unfit
		case seat.Name == orchestrator:
			return 0
		case seat.Name == q.Asker:
			return 1
		case seat.Type == rig.Planner:
			return 2
		case seat.Type == rig.Reviewer && !repair:
			return 3
		}
		return unfit
	}
	if len(able) == 0 {
		return "", false
	}
	best := slices.MinFunc(able, func(a, b rig.Seat) int { return cmp.Compare(rank(a), rank(b)) })
	return best.Name, rank(best) != unfit
}

// Job tells a seat all that it needs to review or repair the question, with no other context.
func (q Question) Job(title string) string {
	if q.Stage() == NeedsRepair {
		return fmt.Sprintf("Repair the question that %[2]s asked on ticket %[1]s (%[3]s):\n\n%[4]s\n\n%[5]s failed it: %[6]s\n\n"+
			"Ask it again so that it meets that, with `gitrig question ask %[1]s`. If the operator is not needed, "+
			"run `gitrig question withdraw %[1]s \"how to go on\"`. Then end your turn.\n",
			q.Ticket, q.Asker, title, q.Draft, q.Review.By, q.Review.Reason)
	}
	return fmt.Sprintf("Review the question that %[2]s has for the operator on ticket %[1]s (%[3]s):\n\n%[4]s\n\n"+
		"Check that its facts hold, that any command does what it says and no more, and that only the operator can settle it. "+
		"Do not run the command. Finish with `gitrig question review %[1]s --digest %[5]s --pass`, "+
		"or with `--fail \"what is wrong, or the answer\"` in place of `--pass`, and end your turn.\n",
		q.Ticket, q.Asker, title, q.Draft, q.Digest())
}
