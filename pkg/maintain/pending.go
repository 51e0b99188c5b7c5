package maintain

import (
	"context"
	"strings"

	"gitrig/pkg/home"
)

// Pending returns the subject of each commit on DEV's main that LIVE lacks, oldest first.
// Unlike PreviewInstall it checks nothing, and so is quick.
func Pending(ctx context.Context, h home.Rig) ([]string, error) {
	dev, err := openDev(h)
	if err != nil {
		return nil, err
	}
	live, err := LiveCommit(ctx, h)
	if err != nil {
		return nil, err
	}
	log, err := dev.Run(ctx, "log", "--reverse", "--no-show-signature", "--format=%s", mainRef, "--not", live)
	if log == "" {
		return nil, err
	}
	return strings.Split(log, "\n"), err
}
