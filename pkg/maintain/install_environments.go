package maintain

import (
	"context"
	"io"

	"gitrig/pkg/confine"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// prepareEnvironments runs before LIVE moves to next. An error refuses the install.
func prepareEnvironments(ctx context.Context, h home.Rig, next *rig.Rig, progress io.Writer) error {
	for _, seat := range next.Seats {
		if seat.Disabled != "" {
			continue
		}
		cell, err := confine.For(h, next, seat)
		if err == nil {
			err = cell.InstallPackages(ctx, progress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
