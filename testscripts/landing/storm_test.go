package landing

import (
	"flag"
	"fmt"
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/train"
)

var storms = flag.Int("storms", 3, "how many seeds TestStorm runs")

// TestStorm holds the train to its promises: each tip that it pushes has passed the gate, each good change lands
// once, and none is lost.
func TestStorm(t *testing.T) {
	for seed := range uint64(*storms) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			toll, err := train.Storm{Rig: train.Rig{Dir: dir, Env: harness.Environ(t, dir)}, Seed: seed, Tickets: 10, Patience: 2 * harness.Patience}.Run()
			if t.Logf("%+v", toll); err != nil {
				t.Fatal(err)
			}
		})
	}
}
