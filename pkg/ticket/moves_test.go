package ticket_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

var actors = []ticket.Actor{
	{Name: rig.Operator},
	{Name: "plan-a", Type: rig.Planner},
	{Name: "build-a", Type: rig.Builder},
	{Name: "build-b", Type: rig.Builder},
	{Name: "review-a", Type: rig.Reviewer},
	{Name: "review-b", Type: rig.Reviewer, ByOperator: true},
}

// Whatever anyone tries in whatever order, nothing reaches landing without another's approval of that very
// commit, and a refused move changes nothing.
func TestNoOrderOfMovesSkipsReview(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		work := &ticket.Ticket{Summary: ticket.Summary{ID: "aaaaaa", State: ticket.Open}}
		submitter := map[string]string{}
		for range rapid.IntRange(1, 300).Draw(t, "moves") {
			by := rapid.SampledFrom(actors).Draw(t, "actor")
			before, claim := snapshot(t, work), work.Claim
			moves := []func() error{
				func() error { return work.Take(by) },
				func() error {
					commit := by.Name + rapid.SampledFrom([]string{"1", "2"}).Draw(t, "commit")
					submitter[commit] = by.Name
					return work.Submit(by, commit)
				},
				func() error { return work.Approve(by, time.Time{}) },
				func() error { return work.Reject(by, "no", time.Time{}) },
				func() error { return work.Close(by, "why") },
				func() error { return work.Handoff(by, rapid.SampledFrom(append(actors, ticket.Actor{})).Draw(t, "to")) },
				func() error { return work.Cancel(by) },
				func() error { return work.Park(ticket.ForRepair, "stuck") },
				func() error { return work.Reopen(by) },
			}
			if err := moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")](); err != nil && snapshot(t, work) != before {
				t.Fatalf("%v, yet the ticket changed from %s to %s", err, before, snapshot(t, work))
			}
			if a := work.Approval; work.State == ticket.Landing && (a == nil || a.Commit != work.Commit || a.By == submitter[work.Commit]) {
				t.Fatalf("landing with no fit approval: %s", snapshot(t, work))
			}
			if work.State == ticket.Review && slices.Contains(work.Writers, work.Seat) {
				t.Fatalf("a writer holds the review: %s", snapshot(t, work))
			}
			if work.Claim < claim || (work.State == ticket.Parked) != (work.Parking != nil) {
				t.Fatalf("inconsistent: %s", snapshot(t, work))
			}
		}
	})
}

func snapshot(t *rapid.T, work *ticket.Ticket) string {
	data, err := json.Marshal(work)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
