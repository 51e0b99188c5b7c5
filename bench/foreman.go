package main

import (
	"fmt"

	"gitrig/pkg/foreman/week"
	"gitrig/pkg/rig"
)

func foremanSections() []section { return []section{{"week", simulatedWeek}} }

// simulatedWeek prints one week under the default limits, beside the same week with less of the foreman.
func simulatedWeek(b *bench) {
	paced := rig.DefaultLimits()
	unpaced := paced
	unpaced.Pace = false
	unlimited := unpaced
	unlimited.Reserve = 0
	for _, run := range []struct {
		name   string
		limits rig.Limits
	}{{"paced", paced}, {"no pacing", unpaced}, {"no pacing, no reserve", unlimited}} {
		played := week.Play(run.limits, 0)
		b.row(run.name+": tickets landed on each day", played.Landed, "")
		b.row(run.name+": longest standstill", fmt.Sprintf("%.1f h", played.Standstill.Hours()), "")
		b.row(run.name+": fullest window; turns cut short", fmt.Sprintf("%.1f%%; %d", played.Peak, played.Refusals), "")
	}
	weeks, ceiling := b.size(100, 5), 100-paced.Reserve
	peak, used := 0.0, 100.0
	for seed := range uint64(weeks) {
		played := week.Play(paced, seed)
		peak, used = max(peak, played.Peak), min(used, 100*played.Used/ceiling)
	}
	b.row(fmt.Sprintf("paced: fullest window in %d weeks", weeks), fmt.Sprintf("%.1f%%", peak), goal(peak <= ceiling, "at most %.0f%%", ceiling))
	b.row(fmt.Sprintf("paced: least use of the rest in %d weeks", weeks), fmt.Sprintf("%.1f%%", used), goal(used >= 90, "at least 90%%"))
}
