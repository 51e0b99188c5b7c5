// Package maintain makes a rig and changes it safely: it checks DEV, commits to it and installs it as LIVE.
package maintain

import (
	"context"
	"slices"

	"gitrig/pkg/rig"
)

// Check reads the rig in dir and returns it with every fault in its files, by file and line.
func Check(ctx context.Context, dir string) (*rig.Rig, rig.Faults) {
	r, faults := rig.Read(dir)
	return r, slices.Concat(faults,
		checkEnvironments(ctx, r), checkWatchdogs(ctx, r), checkNumbers(ctx, r), checkProduction(ctx, r)).Sorted()
}
