package week

import (
	"slices"
	"testing"

	"gitrig/pkg/rig"
)

func TestTheReserveIsKeptAndTheRestIsUsed(t *testing.T) {
	limits := rig.DefaultLimits()
	ceiling := 100 - limits.Reserve
	for seed := range uint64(5) {
		week := Play(limits, seed)
		t.Logf("paced, seed %d: %+v", seed, week)
		if week.Peak > ceiling || week.Refusals > 0 {
			t.Errorf("seed %d broke the reserve", seed)
		}
		if week.Used < 0.9*ceiling {
			t.Errorf("seed %d used under 90%% of the rest", seed)
		}
		if slices.Contains(week.Landed[:], 0) {
			t.Errorf("seed %d had a day on which nothing landed", seed)
		}
	}
}

func TestWithoutPacingTheWeekRunsDry(t *testing.T) {
	limits := rig.DefaultLimits()
	limits.Pace = false
	week := Play(limits, 0)
	t.Logf("unpaced: %+v", week)
	if week.Peak > 100-limits.Reserve || week.Landed[6] > 0 {
		t.Error("want the reserve kept, and the quota gone before the last day")
	}
	limits.Reserve = 0
	week = Play(limits, 0)
	t.Logf("unpaced, with no reserve: %+v", week)
	if week.Peak < 100 || week.Refusals == 0 {
		t.Error("want the provider's own limit to be met: the backlog is too shallow to test the rules")
	}
}
