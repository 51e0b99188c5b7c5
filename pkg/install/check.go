// Package install checks a rig's files, and makes a commit of DEV the LIVE that seats read.
package install

import (
	"context"
	"slices"

	"gitrig/pkg/audit"
	"gitrig/pkg/configure"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/foreman"
	"gitrig/pkg/home"
	"gitrig/pkg/production"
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
	_, watchdogs := foreman.Watchdogs(r)
	faults = slices.Concat(unread, faults, r.Drift(), checkEnvironments(r), watchdogs, audit.Check(r.Dir), production.Check(ctx, r.Dir))
	report := Report{Rig: r, Faults: append(rig.Faults{}, faults.Sorted()...), Notes: append(rig.Faults{}, notes...), Needs: []string{}}
	if len(unread) == 0 {
		report.Needs = append(report.Needs, r.Needs()...)
	}
	return report
}

// CheckNext is Check for the files that are to follow LIVE, which may not change a desk's provider.
func CheckNext(ctx context.Context, h home.Rig, dir string) Report {
	report := Check(ctx, dir)
	report.Faults = append(report.Faults, configure.DeskChanges(h, report.Rig)...)
	return report
}

func checkEnvironments(r *rig.Rig) rig.Faults {
	_, faults := environment.All(r.Dir)
	for _, seat := range r.Seats {
		if seat.Provider == rig.Managed && (seat.Type == rig.Reviewer || seat.Type == rig.Integrator) {
			faults = append(faults, r.SeatFault(seat.Name, "type", "a hosted session cannot see a clone, so it cannot be a %s: make it a builder, or change its provider", seat.Type))
		}
		if seat.Environment == "" {
			continue
		}
		e, err := environment.Load(r.Dir, seat.OwnedBy(), seat.Environment)
		if fault.Is(err, fault.Invalid) {
			continue // the file's own faults say why
		} else if err == nil {
			err = e.Suits(r, seat)
		}
		if err != nil {
			faults = append(faults, r.SeatFault(seat.Name, "environment", "%v", err))
		}
	}
	return faults
}
