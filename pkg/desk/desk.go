// Package desk chooses the seat for a ticket, and says why.
package desk

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Desk is a seat as routing sees it.
type Desk struct {
	rig.Seat
	// Load is the number of tickets that it holds.
	Load int
	// Wait is why it cannot start now. It is empty for a free desk.
	Wait string
	// Away marks a desk that will be out for long, so that work does not wait for it.
	Away bool
	// Tight marks a desk whose account has markedly less room than another's.
	Tight bool
	// LastGiven is when it was last handed a ticket.
	LastGiven time.Time
}

// Free reports whether the desk can start a ticket now.
func (d Desk) Free() bool { return d.Wait == "" && d.Load == 0 && !d.Away }

// Choice is the desk that a ticket should go to.
type Choice struct {
	Seat string `json:"seat"` // empty if the table has none that may take it
	Why  string `json:"why"`
	Free bool   `json:"free"` // it can start now
}

// RoleFor returns the type of desk that a ticket needs next.
func RoleFor(t ticket.Summary) rig.SeatType {
	switch {
	case t.State == ticket.Review:
		return rig.Reviewer
	case t.Returned == ticket.Conflict:
		return rig.Integrator
	}
	return rig.Builder
}

// Choose picks the desk of the given type for a ticket.
func Choose(role rig.SeatType, t ticket.Summary, table []Desk) Choice {
	candidates := where(table, func(d Desk) bool { return d.Type == role })
	var why string
	switch role {
	case rig.Reviewer:
		candidates, why = reviewers(t, candidates, table)
	case rig.Integrator:
		if !slices.ContainsFunc(candidates, present) {
			return builderInstead(t, table)
		}
	}
	if len(candidates) == 0 {
		return Choice{Why: fmt.Sprintf("the table has no %s that may take it: add one with `gitrig seats add`", role)}
	}
	candidates, _ = prefer(candidates, present)
	// With no desk heavy enough, the heaviest there is takes the ticket.
	need := min(weight(t.Tier), weight(slices.MaxFunc(candidates, func(a, b Desk) int { return weight(a.Tier) - weight(b.Tier) }).Tier))
	candidates = where(candidates, func(d Desk) bool { return weight(d.Tier) >= need })
	best := slices.MinFunc(candidates, order(role, t, table))
	return choice(best, fmt.Sprintf("%s %s on %s%s", best.Tier, role, best.Provider, why))
}

func choice(d Desk, why string) Choice {
	switch {
	case d.Free():
		why += "; it is free"
	case d.Wait != "":
		why += "; it must wait: " + d.Wait
	default:
		why += "; it first finishes " + text.Count(d.Load, "ticket")
	}
	return Choice{Seat: d.Name, Why: why, Free: d.Free()}
}

func present(d Desk) bool { return !d.Away }

// reviewers narrows to those who did not write the work, on another provider than its builder if one is there.
func reviewers(t ticket.Summary, candidates, table []Desk) ([]Desk, string) {
	candidates = where(candidates, func(d Desk) bool { return !slices.Contains(t.Writers, d.Name) })
	builder := where(table, func(d Desk) bool { return d.Name == t.Builder })
	if len(builder) == 0 {
		return candidates, ""
	}
	candidates, _ = prefer(candidates, present)
	if others, ok := prefer(candidates, func(d Desk) bool { return d.Provider != builder[0].Provider }); ok {
		return others, ", while " + t.Builder + " built it on " + string(builder[0].Provider)
	}
	return candidates, ", like its builder, as no other provider's reviewer is at hand"
}

// builderInstead gives a conflict to the ticket's own builder, or failing that to any.
func builderInstead(t ticket.Summary, table []Desk) Choice {
	if own := where(table, func(d Desk) bool { return d.Name == t.Builder && present(d) }); len(own) > 0 {
		return choice(own[0], "its builder, as no integrator is at hand")
	}
	return Choose(rig.Builder, t, table)
}

// order ranks desks: free first, then the account with room, the closest tier, the least load, and
// the provider and the desk whose turn it is.
func order(role rig.SeatType, t ticket.Summary, table []Desk) func(a, b Desk) int {
	load, lastGiven := map[rig.Provider]int{}, map[rig.Provider]time.Time{}
	for _, d := range table {
		if d.Type == role {
			load[d.Provider] += d.Load
			if d.LastGiven.After(lastGiven[d.Provider]) {
				lastGiven[d.Provider] = d.LastGiven
			}
		}
	}
	wanted := weight(cmp.Or(t.Tier, rig.Standard))
	distance := func(d Desk) int { return max(weight(d.Tier)-wanted, wanted-weight(d.Tier)) }
	return func(a, b Desk) int {
		return cmp.Or(
			rank(!a.Free())-rank(!b.Free()),
			rank(a.Tight)-rank(b.Tight),
			distance(a)-distance(b),
			a.Load-b.Load,
			load[a.Provider]-load[b.Provider],
			lastGiven[a.Provider].Compare(lastGiven[b.Provider]),
			a.LastGiven.Compare(b.LastGiven),
		)
	}
}

func rank(worse bool) int {
	if worse {
		return 1
	}
	return 0
}

// weight is below every tier's for a ticket that names none, which any desk may take.
func weight(tier rig.Tier) int { return slices.Index(rig.Tiers, tier) }

func where(desks []Desk, keep func(Desk) bool) []Desk {
	var kept []Desk
	for _, d := range desks {
		if keep(d) {
			kept = append(kept, d)
		}
	}
	return kept
}

// prefer narrows to the desks that pass, unless none does.
func prefer(desks []Desk, keep func(Desk) bool) (narrowed []Desk, found bool) {
	if kept := where(desks, keep); len(kept) > 0 {
		return kept, true
	}
	return desks, false
}
