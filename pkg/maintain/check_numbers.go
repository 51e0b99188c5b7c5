package maintain

import (
	"context"

	"gitrig/pkg/rig"
)

func checkNumbers(context.Context, *rig.Rig) rig.Faults { return nil }
