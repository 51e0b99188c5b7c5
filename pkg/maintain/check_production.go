package maintain

import (
	"context"

	"gitrig/pkg/rig"
)

func checkProduction(context.Context, *rig.Rig) rig.Faults { return nil }
