package maintain

import (
	"context"

	"gitrig/pkg/rig"
)

func checkWatchdogs(context.Context, *rig.Rig) rig.Faults { return nil }
