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
		if seat.Environment == "" {
			continue
		}
		e, err := environment.Load(r.Dir, seat.OwnedBy(), seat.Environment)
		if fault.Is(err, fault.Invalid) {
			continue // the file's own faults say why
		} else if err == nil {
			err = suits(r, seat, e)
		}
		if err != nil {
			faults = append(faults, r.SeatFault(seat.Name, "environment", "%v", err))
		}
	}
	return faults
}
