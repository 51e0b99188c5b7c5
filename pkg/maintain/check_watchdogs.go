package maintain

import (
	"context"

	"gitrig/pkg/foreman"
	"gitrig/pkg/rig"
)

func checkWatchdogs(_ context.Context, r *rig.Rig) rig.Faults {
	_, faults := foreman.Watchdogs(r)
	return faults
}
