// Package maintain makes a rig and changes it safely: it checks DEV, commits to it and installs it as LIVE.
package maintain

import (
	"context"
	"slices"

	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// Report is all that a check found in a rig's files, by file and line.
type Report struct {
	Rig    *rig.Rig   `json:"-"`
	Faults rig.Faults `json:"faults"` // any one stops an install
	Notes  rig.Faults `json:"notes"`  // what has no effect, or is done without
	Needs  []string   `json:"needs"`  // what the rig lacks before it can land work
}

// Check reads the rig in dir and reports every fault in its files at once.
func Check(ctx context.Context, dir string) Report {
	r, unread := rig.Read(dir)
	faults, notes := r.Review()
	faults = slices.Concat(unread, faults, r.Drift(),
		checkEnvironments(ctx, r), checkWatchdogs(ctx, r), checkNumbers(ctx, r), checkProduction(ctx, r))
	report := Report{Rig: r, Faults: append(rig.Faults{}, faults.Sorted()...), Notes: append(rig.Faults{}, notes...), Needs: []string{}}
	if len(unread) == 0 {
		report.Needs = append(report.Needs, r.Needs()...)
	}
	return report
}

// CheckNext is Check for the files that are to follow LIVE, which may not change a desk's provider.
func CheckNext(ctx context.Context, h home.Rig, dir string) Report {
	report := Check(ctx, dir)
	report.Faults = append(report.Faults, DeskChanges(h, report.Rig)...)
	return report
}

// DeskChanges returns a fault for each desk to which next gives another provider than LIVE does.
func DeskChanges(h home.Rig, next *rig.Rig) rig.Faults {
	// A fault in LIVE must not stop the install that mends it.
	live, _ := rig.Read(h.Live())
	var faults rig.Faults
	for _, change := range rig.ProviderChanges(live.Seats, next.Seats) {
		if change.Desk && change.To != "" {
			faults = append(faults, next.SeatFault(change.Seat.Name, "provider", "%s", deskRule(change)))
		}
	}
	return faults
}
