package foreman

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

const (
	fiveHours = 5 * 60
	oneWeek   = 7 * 24 * 60
)

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// floor is a rig with six builders and a reviewer on Claude, and a builder on Codex.
type floor struct{ *Situation }

func newFloor() floor {
	s := &Situation{Now: noon, Limits: rig.DefaultLimits(), Books: &Books{}, Running: map[string]bool{}}
	for i := range 6 {
		s.Table = append(s.Table, rig.Seat{Name: fmt.Sprint("build-", i), Type: rig.Builder, Provider: rig.Claude})
	}
	s.Table = append(s.Table, rig.Seat{Name: "review-a", Type: rig.Reviewer, Provider: rig.Claude}, rig.Seat{Name: "build-x", Type: rig.Builder, Provider: rig.Codex})
	return floor{s}
}

const codexSeat = 7

func (f floor) wait(d time.Duration) { f.Now = f.Now.Add(d) }

func (f floor) report(seat int, status provider.Status) {
	f.Books.Observe(f.Table[seat], status, f.Now)
	if status.State != provider.Busy {
		delete(f.Running, f.Table[seat].Name)
	}
}

func (f floor) read(seat, minutes int, used float64, resetsIn time.Duration) {
	f.report(seat, provider.Status{State: provider.Idle, Gauges: provider.Gauges{
		Billing: provider.Subscription,
		Windows: []provider.Window{{Minutes: minutes, UsedPercent: used, Resets: f.Now.Add(resetsIn), ReadAt: f.Now}},
	}})
}

func (f floor) limit(seat int, kind provider.LimitKind, resets time.Time) {
	f.report(seat, provider.Status{State: provider.Limited, Limit: &provider.Limit{Kind: kind, At: f.Now, Resets: resets}})
}

func (f floor) start(seat int) {
	f.Started(f.Table[seat], "t1")
	f.report(seat, provider.Status{State: provider.Busy})
}

func (f floor) want(t *testing.T, seat int, work Work, cause Cause) Decision {
	t.Helper()
	d := f.Admit(f.Table[seat], work)
	if d.Cause != cause {
		t.Fatalf("at %s %s got %q, want the cause %q", f.Now, f.Table[seat].Name, d, cause)
	}
	return d
}

func TestANewcomerStartsAtOnce(t *testing.T) {
	f := newFloor()
	f.Host = Host{Cores: 2, Load: new(40.0), MemoryMB: new(int64(900)), DiskMB: new(int64(2000))}
	// They have used most of the week by its second day, which is far ahead of any even pace.
	f.read(0, oneWeek, 60, 6*day)
	f.read(0, fiveHours, 30, time.Hour)
	for seat := range ownShare {
		f.want(t, seat, Start, "")
		f.start(seat)
	}
	f.want(t, 4, Start, Load)
	f.Limits.Host = false
	f.want(t, 4, Start, "")
}

func TestFinishingComesBeforeStarting(t *testing.T) {
	for cause, arrange := range map[Cause]func(floor){
		Reserve: func(f floor) { f.read(0, fiveHours, 74, time.Hour) },
		Pace: func(f floor) {
			f.read(0, oneWeek, 0, 7*day)
			f.wait(time.Hour)
			f.read(0, oneWeek, 30, 7*day-time.Hour)
		},
		Reviews:   func(f floor) { f.InReview = f.Limits.Reviews },
		DayTokens: func(f floor) { f.report(0, provider.Status{Gauges: provider.Gauges{Tokens: f.Limits.DayTokens - 1}}) },
	} {
		f := newFloor()
		arrange(f)
		f.want(t, 0, Start, cause)
		f.want(t, 0, Finish, "")
	}
}

func TestTheReserveIsTheOperatorsToSpend(t *testing.T) {
	f := newFloor()
	f.read(0, fiveHours, 91, time.Hour)
	if d := f.want(t, 1, Finish, Reserve); !d.Until.Equal(noon.Add(time.Hour)) || !d.Long(f.Now) {
		t.Errorf("got %+v, want a long hold until the reset", d)
	}
	f.want(t, 1, Asked, "")
	f.want(t, codexSeat, Start, "")
	f.Draining = "draining"
	f.want(t, codexSeat, Finish, Operator)
	f.want(t, codexSeat, Mail, "")
	f.Paused = "paused"
	f.want(t, 1, Asked, Operator)
}

func TestUnknownIsNeitherZeroNorAnEndlessHold(t *testing.T) {
	f := newFloor()
	f.report(0, provider.Status{State: provider.Idle, Gauges: provider.Gauges{Billing: provider.Subscription}})
	for seat := range probeTurns {
		f.want(t, seat, Start, "")
		f.start(seat)
	}
	f.want(t, probeTurns, Start, NoReading)
	f.wait(probePatience)
	f.want(t, probeTurns, Start, "")

	// A reading with no reset, or with one that its window could not have, lasts one window.
	for _, resets := range []time.Time{{}, noon.AddDate(30, 0, 0)} {
		f = newFloor()
		f.report(0, provider.Status{Gauges: provider.Gauges{Windows: []provider.Window{{Minutes: fiveHours, UsedPercent: 99, Resets: resets, ReadAt: noon}}}})
		f.want(t, 0, Start, Reserve)
		f.wait(5 * time.Hour)
		f.want(t, 0, Start, "")
	}
}

func TestLimitsThatLookAlikeAreToldApart(t *testing.T) {
	for kind, wait := range map[provider.LimitKind]time.Duration{provider.Throttled: 5 * time.Second, provider.Spent: 3 * time.Hour, provider.NoCredit: 30 * time.Minute} {
		f := newFloor()
		f.limit(0, kind, noon.Add(3*time.Hour))
		d := f.want(t, 1, Asked, Cause(kind))
		needs := f.Books.Account("claude").Outage.NeedsOperator()
		if d.Until.Sub(noon) != wait || d.Long(f.Now) == (kind == provider.Throttled) || needs != (kind == provider.NoCredit) {
			t.Errorf("%s gave %+v", kind, d)
		}
	}
}

func TestThrottlingBacksOffUntilATurnGetsThrough(t *testing.T) {
	f := newFloor()
	for _, wait := range []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second} {
		f.start(0)
		f.limit(0, provider.Throttled, time.Time{})
		f.limit(1, provider.Throttled, time.Time{}) // the same trouble, met by another seat
		if d := f.want(t, 0, Finish, Throttled); d.Until.Sub(f.Now) != wait {
			t.Fatalf("waits until %s, want %s", d.Until, wait)
		}
		f.wait(wait)
	}
	f.start(0)
	f.report(0, provider.Status{State: provider.Idle})
	if outage := f.Books.Account("claude").Outage; outage != nil {
		t.Errorf("%+v still stands", outage)
	}
}

func TestHeldSeatsWakeInAStagger(t *testing.T) {
	f := newFloor()
	f.limit(0, provider.Spent, noon.Add(time.Hour))
	f.wait(9 * time.Hour) // the machine slept through the reset
	for seat := range 5 {
		f.want(t, seat, Finish, "")
		f.start(seat)
		f.want(t, seat+1, Finish, Stagger)
		f.wait(f.Limits.Stagger)
	}
}

func TestOneLoginFreesTheAccount(t *testing.T) {
	f := newFloor()
	f.report(0, provider.Status{State: provider.LoggedOut})
	f.limit(1, provider.Throttled, time.Time{})
	f.want(t, 2, Finish, LoggedOut)
	f.wait(day)
	f.want(t, 0, Finish, LoggedOut)
	f.want(t, 1, Finish, "") // it is owed a turn, which finds out whether the refusal was a passing one
	f.report(0, provider.Status{State: provider.Starting})
	f.report(0, provider.Status{State: provider.Idle})
	f.want(t, 2, Finish, "")
}

func TestForgettingOutlastsARepeatedReport(t *testing.T) {
	f := newFloor()
	spent := provider.Status{
		State: provider.Limited, Limit: &provider.Limit{Kind: provider.Spent, At: noon, Resets: noon.Add(day)},
		Gauges: provider.Gauges{Windows: []provider.Window{{Minutes: oneWeek, UsedPercent: 100, Resets: noon.Add(day), ReadAt: noon}}},
	}
	f.report(0, spent)
	f.wait(time.Minute)
	f.Books.Account("claude").Forget(f.Now)
	f.report(1, spent)
	f.want(t, 0, Start, "")
}

func TestNewWorkGoesToTheAccountWithRoom(t *testing.T) {
	f := newFloor()
	f.read(0, fiveHours, 70, time.Hour)
	if f.Tight(f.Table[0]) || f.Tight(f.Table[codexSeat]) {
		t.Error("an account with no reading was compared")
	}
	f.read(codexSeat, fiveHours, 10, time.Hour)
	if !f.Tight(f.Table[0]) || f.Tight(f.Table[codexSeat]) {
		t.Error("want only claude to be tight")
	}
}

func TestTokensCountOnceAcrossLaunches(t *testing.T) {
	f := newFloor()
	f.start(0)
	for _, total := range []int64{100, 100, 250, 0, 40, 40} {
		f.report(0, provider.Status{State: provider.Busy, Gauges: provider.Gauges{Tokens: total}})
	}
	if f.Books.Today(f.Now) != 290 || f.Books.Tickets["t1"] != 290 {
		t.Errorf("got %v and %v, want 290 in each", f.Books.Days, f.Books.Tickets)
	}
	f.Limits.DayTokens = 290
	f.Now = f.want(t, 1, Finish, DayTokens).Until
	f.want(t, 1, Start, "")
}

func TestASeatWithItsOwnLoginHasItsOwnAccount(t *testing.T) {
	own := AccountOf(rig.Seat{Provider: rig.Claude, Env: map[string]string{"CLAUDE_CODE_OAUTH_TOKEN": "secret"}})
	if !strings.HasPrefix(own, "claude-") || strings.Contains(own, "secret") {
		t.Errorf("got %q", own)
	}
}

func TestGatesShareTheMachine(t *testing.T) {
	limits, busy := rig.DefaultLimits(), Host{Cores: 2, Load: new(9.0)}
	if !MayGate(limits, busy, 0).Go() || MayGate(limits, busy, 1).Cause != Load || !MayGate(limits, Host{Cores: 2}, 9).Go() {
		t.Error("want a known load to hold every gate but the first")
	}
	if MayGate(limits, Host{DiskMB: new(int64(0))}, 0).Cause != Disk {
		t.Error("want a full disk to hold the first too")
	}
}

func TestTheOrderOfReadingsDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var readings []provider.Window
		at, resets, used := noon, noon.Add(time.Hour), 0.0
		for range rapid.IntRange(1, 12).Draw(t, "readings") {
			if at = at.Add(time.Duration(rapid.IntRange(1, 3000).Draw(t, "seconds")) * time.Second); !at.Before(resets) {
				resets, used = at.Add(5*time.Hour), 0
			}
			used += float64(rapid.IntRange(0, 8).Draw(t, "rise"))
			readings = append(readings, provider.Window{Minutes: fiveHours, UsedPercent: used, Resets: resets, ReadAt: at})
		}
		var account Account
		for _, r := range rapid.Permutation(readings).Draw(t, "order") {
			account.read(r)
		}
		if got := account.Windows[0]; got.UsedPercent != used || !got.Resets.Equal(resets) {
			t.Fatalf("got %+v, want %v%% until %s", got, used, resets)
		}
	})
}

// Whatever agents report, a hold explains itself, the books can be stored, and an idle rig that is logged in is let go in the end.
func TestEveryHoldLifts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFloor()
		f.Limits.Reserve, f.Limits.Burst = float64(rapid.IntRange(0, 99).Draw(t, "reserve")), float64(rapid.IntRange(0, 100).Draw(t, "burst"))
		offset := rapid.SampledFrom([]time.Duration{-day, 0, time.Minute, 3 * time.Hour, 6 * day, 900 * day})
		for range rapid.IntRange(1, 10).Draw(t, "reports") {
			f.wait(time.Duration(rapid.IntRange(0, 600).Draw(t, "seconds")) * time.Second)
			f.report(rapid.IntRange(0, 3).Draw(t, "seat"), provider.Status{
				State: rapid.SampledFrom([]provider.State{provider.Idle, provider.Busy, provider.Limited, provider.LoggedOut}).Draw(t, "state"),
				Limit: &provider.Limit{
					Kind: rapid.SampledFrom([]provider.LimitKind{provider.Throttled, provider.Spent, provider.NoCredit, ""}).Draw(t, "kind"),
					At:   f.Now.Add(offset.Draw(t, "at")), Resets: f.Now.Add(offset.Draw(t, "lifts")),
				},
				Gauges: provider.Gauges{Tokens: rapid.Int64Range(-5, 90_000_000).Draw(t, "tokens"), Windows: []provider.Window{{
					Minutes:     rapid.SampledFrom([]int{-1, 0, fiveHours, oneWeek}).Draw(t, "minutes"),
					UsedPercent: rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), -3, 0, 25, 60, 89, 100, 250}).Draw(t, "used"),
					Resets:      f.Now.Add(offset.Draw(t, "resets")), ReadAt: f.Now.Add(offset.Draw(t, "read")),
				}}},
			})
		}
		if _, err := json.Marshal(f.Books); err != nil {
			t.Fatal(err)
		}
		for d := f.Admit(f.Table[0], Start); !d.Go() && d.Cause != LoggedOut; d = f.Admit(f.Table[0], Start) {
			if d.Reason == "" || d.Lifts == "" || d.Override == "" || !d.Until.After(f.Now) || d.Until.Sub(noon) > 8*day {
				t.Fatalf("at %s got %+v", f.Now, d)
			}
			f.Now = d.Until
		}
	})
}

func TestATurnThatOverrunsIsHaltedOnceAndThenOwedAWakeUp(t *testing.T) {
	f := newFloor()
	f.start(0)
	meter := f.Books.Meter(f.Table[0].Name)
	meter.Haltable = true
	f.read(1, fiveHours, 80, time.Hour)
	if why := f.Overrun(f.Table[0]); why != "" {
		t.Fatalf("halted early: %s", why)
	}
	f.read(1, fiveHours, 89, time.Hour)
	if meter.Halted = f.Overrun(f.Table[0]) != ""; !meter.Halted || f.Overrun(f.Table[0]) != "" {
		t.Fatal("want it halted once")
	}
	if f.report(0, provider.Status{State: provider.Idle}); !meter.CutShort {
		t.Error("want it owed a wake-up")
	}
}

func TestAHoldThatLiftsByItselfIsNamedBeforeOneThatNeedsTheOperator(t *testing.T) {
	f := newFloor()
	f.report(0, provider.Status{State: provider.LoggedOut})
	f.limit(codexSeat, provider.Spent, f.Now.Add(time.Hour))
	if d := f.AdmitAny(); d.Cause != Spent {
		t.Errorf("got %s", d)
	}
}
