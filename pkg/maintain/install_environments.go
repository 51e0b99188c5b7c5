package maintain

import (
	"context"
	"io"

	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// prepareEnvironments runs before LIVE moves to next. An error refuses the install.
func prepareEnvironments(context.Context, home.Rig, *rig.Rig, io.Writer) error { return nil }
