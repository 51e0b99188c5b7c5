package maintain

import (
	"context"

	"gitrig/pkg/audit"
	"gitrig/pkg/rig"
)

func checkNumbers(_ context.Context, r *rig.Rig) rig.Faults { return audit.Check(r.Dir) }
