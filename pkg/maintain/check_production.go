package maintain

import (
	"context"

	"gitrig/pkg/production"
	"gitrig/pkg/rig"
)

func checkProduction(ctx context.Context, r *rig.Rig) rig.Faults { return production.Check(ctx, r.Dir) }
