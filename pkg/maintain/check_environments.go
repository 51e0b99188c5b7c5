package maintain

import (
	"context"

	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
)

func checkEnvironments(_ context.Context, r *rig.Rig) rig.Faults {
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
