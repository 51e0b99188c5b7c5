package control_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gitrig/pkg/control"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
)

// A shutdown's signal can reach the tick a moment after it has ended the keeper. Real processes cannot be held to that
// moment, so this runs on a made-up clock. The rig has no binary, so each start of a keeper shows as a failure.
func TestNoKeeperIsStartedDuringAShutdown(t *testing.T) {
	for signalledAfter, wantStarts := range map[time.Duration]int{0: 0, 50 * time.Millisecond: 0, 500 * time.Millisecond: 1} {
		h := home.Rig{Name: "dev", Dir: t.TempDir()}
		if err := files.WriteJSON(h.Private("up.json"), control.Intent{}); err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			ctx, signal := context.WithTimeout(t.Context(), signalledAfter)
			defer signal()
			starts := 0
			control.GuardKeeper(ctx, h, func(error) {
				if starts++; starts > wantStarts {
					t.Fatalf("a keeper was started for a tick that was signalled %s after the last one ended", signalledAfter)
				}
			})
			if starts < wantStarts {
				t.Errorf("no keeper was started in %s", signalledAfter)
			}
		})
	}
}
