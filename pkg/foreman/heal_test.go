package foreman

import (
	"testing"
	"time"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

func TestATicketThatKeepsKillingItsAgentIsParked(t *testing.T) {
	f := newFloor()
	job := ticket.Summary{ID: "t1", State: ticket.Building, Seat: f.Table[0].Name}
	meter := f.Books.Meter(job.Seat)
	for death := range 2 * mostDeaths {
		if why := f.Books.Exhausted(f.Limits, job); why != "" {
			t.Fatalf("parked early: %s", why)
		}
		f.start(0)
		meter.Ended(death%2 == 1) // every other one is the rig being taken down
		meter.Ended(true)
	}
	if f.Books.Exhausted(f.Limits, job) == "" {
		t.Errorf("not parked after %d deaths", meter.Deaths)
	}
}

func TestReturnsForAnyCauseAreBounded(t *testing.T) {
	limits, books := rig.DefaultLimits(), &Books{}
	job := ticket.Summary{State: ticket.Building, Returned: ticket.RedGate, Claim: 9, Returns: limits.Attempts - 1}
	if books.Exhausted(limits, job) != "" {
		t.Error("parked early")
	}
	if job.Returns++; books.Exhausted(limits, job) == "" {
		t.Error("not parked")
	}
}

func TestHalfBuiltWorkMovesOnlyForAVeryLongHold(t *testing.T) {
	f := newFloor()
	unstarted := ticket.Summary{ID: "t1", State: ticket.Building, Seat: "build-0", Claim: 1}
	begun, review := unstarted, unstarted
	begun.Told, review.Told, review.State = 1, 1, ticket.Review
	for wait, want := range map[time.Duration][3]bool{time.Minute: {}, 3 * time.Hour: {true, true, false}, 3 * day: {true, true, true}} {
		hold := Decision{Cause: Spent, Account: "claude", Until: noon.Add(wait)}
		if got := [3]bool{f.ShouldMove(unstarted, hold), f.ShouldMove(review, hold), f.ShouldMove(begun, hold)}; got != want {
			t.Errorf("for a hold of %s got %v, want %v", wait, got, want)
		}
	}
}

func TestAPlannerKeepsItsConversationLongerThanADesk(t *testing.T) {
	limits, large := rig.DefaultLimits(), provider.Gauges{ContextTokens: 150_000}
	planner, builder := rig.Seat{Type: rig.Planner}, rig.Seat{Type: rig.Builder}
	if !WantsFresh(limits, builder, large, 0) || WantsFresh(limits, planner, large, time.Minute) || !WantsFresh(limits, planner, large, time.Hour) {
		t.Error("want a desk started fresh at once, and a planner after an hour")
	}
	if WantsFresh(limits, builder, provider.Gauges{}, day) {
		t.Error("an unknown size counted as large")
	}
}
