package maintain

import (
	"context"

	"gitrig/pkg/rig"
)

func checkEnvironments(context.Context, *rig.Rig) rig.Faults { return nil }
