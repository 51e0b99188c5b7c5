package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// git takes the pack that a killed repack has left for a real one, and drops the other copies of its objects.
func TestAKilledRepackLosesNothing(t *testing.T) {
	f := create(t, t.TempDir())
	f.put("t/first", "k v")
	check(t, f.git().Do(t.Context(), "pack-objects", "--quiet", "--all", f.gitPath("objects", "pack", ".tmp-1-pack")))
	check(t, f.git().Do(t.Context(), "prune-packed"))
	f.objects.forget()
	f.sound(t)

	left, err := filepath.Glob(f.gitPath("objects", "pack", ".tmp-*"))
	check(t, err)
	for _, path := range left {
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	check(t, f.Pack(t.Context()))
	f.open(f.dir)
	f.sound(t)
	if left, _ := filepath.Glob(f.gitPath("objects", "pack", ".tmp-*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
