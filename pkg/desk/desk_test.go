package desk_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/desk"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

func at(name string, job rig.SeatType, tier rig.Tier, provider rig.Provider) desk.Desk {
	return desk.Desk{Seat: rig.Seat{Name: name, Type: job, Tier: tier, Provider: provider}}
}

func TestChoose(t *testing.T) {
	light, heavy := at("light", rig.Builder, rig.Light, rig.Claude), at("heavy", rig.Builder, rig.Heavy, rig.Codex)
	same, other := at("same", rig.Reviewer, rig.Heavy, rig.Claude), at("other", rig.Reviewer, rig.Heavy, rig.Codex)
	busy := func(d desk.Desk) desk.Desk { d.Load = 1; return d }
	away := func(d desk.Desk) desk.Desk { d.Away = true; return d }
	tight := func(d desk.Desk) desk.Desk { d.Tight = true; return d }
	built := ticket.Summary{Builder: "light", Writers: []string{"light"}}
	for _, c := range []struct {
		name  string
		role  rig.SeatType
		work  ticket.Summary
		table []desk.Desk
		want  string
		free  bool
	}{
		{"the lightest that will do", rig.Builder, ticket.Summary{Tier: rig.Light}, []desk.Desk{heavy, light}, "light", true},
		{"heavy work waits for a heavy desk", rig.Builder, ticket.Summary{Tier: rig.Heavy}, []desk.Desk{light, busy(heavy)}, "heavy", false},
		{"or goes to the heaviest there is", rig.Builder, ticket.Summary{Tier: rig.Heavy}, []desk.Desk{light}, "light", true},
		{"the account with room", rig.Builder, ticket.Summary{}, []desk.Desk{tight(light), heavy}, "heavy", true},
		{"review waits for the other provider", rig.Reviewer, built, []desk.Desk{light, same, busy(other)}, "other", false},
		{"unless that is out for long", rig.Reviewer, built, []desk.Desk{light, same, away(other)}, "same", true},
		{"a conflict with no integrator", rig.Integrator, built, []desk.Desk{heavy, busy(light)}, "light", false},
		{"no reviewer at all", rig.Reviewer, built, []desk.Desk{light}, "", false},
	} {
		if got := desk.Choose(c.role, c.work, c.table); got.Seat != c.want || got.Free != c.free {
			t.Errorf("%s: got %+v, want %s (free: %t)", c.name, got, c.want, c.free)
		}
	}
}

// Tickets that come one at a time are shared evenly between providers, however many desks each has.
func TestProvidersTakeTurns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table []desk.Desk
		for _, provider := range []rig.Provider{rig.Claude, rig.Codex} {
			for i := range rapid.IntRange(1, 5).Draw(t, "desks") {
				table = append(table, at(fmt.Sprint(provider, i), rig.Builder, rig.Standard, provider))
			}
		}
		given := map[rig.Provider]int{}
		for turn := range 2 * rapid.IntRange(1, 20).Draw(t, "pairs") {
			choice := desk.Choose(rig.Builder, ticket.Summary{}, table)
			d := &table[slices.IndexFunc(table, func(d desk.Desk) bool { return d.Name == choice.Seat })]
			d.LastGiven = time.Unix(int64(turn), 0)
			given[d.Provider]++
		}
		if given[rig.Claude] != given[rig.Codex] {
			t.Fatalf("shared as %v", given)
		}
	})
}
