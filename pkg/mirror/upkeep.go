package mirror

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/clock"
)

// droppedRefs holds, as TIME-COMMIT, each tip that the target branch lost by being reset, amended or rebased.
const droppedRefs = "refs/gitrig/dropped/"

// noteDropped remembers a former tip that the target no longer has.
func (m Mirror) noteDropped(ctx context.Context, former, tip string) error {
	if former == "" || former == tip {
		return nil
	}
	if kept, err := m.Contains(ctx, tip, former); kept || err != nil {
		return err
	}
	return m.Do(ctx, "update-ref", fmt.Sprintf("%s%d-%s", droppedRefs, clock.Now().UnixNano(), former), former)
}

// Dropped is a commit that was once the target's tip, and has since been taken out of its history.
type Dropped struct {
	Commit string
	Seen   time.Time
}

// DroppedTips returns the latest of them.
func (m Mirror) DroppedTips(ctx context.Context) ([]Dropped, error) {
	out, err := m.Run(ctx, "for-each-ref", "--count=50", "--sort=-refname", "--format=%(refname:lstrip=3)", droppedRefs)
	var all []Dropped
	for name := range strings.FieldsSeq(out) {
		stamp, commit, _ := strings.Cut(name, "-")
		nanoseconds, _ := strconv.ParseInt(stamp, 10, 64)
		all = append(all, Dropped{Commit: commit, Seen: time.Unix(0, nanoseconds)})
	}
	return all, err
}

// Forget deletes the refs PREFIX+ID and PREFIX+ID/* of the tickets that are finished. Their objects stay.
func (m Mirror) Forget(ctx context.Context, finished func(ticketID string) bool, prefixes ...string) error {
	out, err := m.Run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, prefixes...)...)
	var deletions strings.Builder
	for line := range strings.SplitSeq(out, "\n") {
		for _, prefix := range prefixes {
			if rest, ok := strings.CutPrefix(line, prefix); ok && finished(rest[:strings.IndexAny(rest, "/ ")]) {
				fmt.Fprintln(&deletions, "delete", line)
			}
		}
	}
	if err == nil && deletions.Len() > 0 {
		_, err = m.Output(ctx, strings.NewReader(deletions.String()), "update-ref", "--stdin")
	}
	return err
}

// Pack gathers loose objects and small packs once there are many. It drops no object, reachable or not.
func (m Mirror) Pack(ctx context.Context) error {
	// One of the 256 directories of loose objects stands for all, as it does for `git gc --auto`.
	sample, _ := os.ReadDir(filepath.Join(m.Dir, "objects", "17"))
	packs, _ := filepath.Glob(filepath.Join(m.Dir, "objects", "pack", "*.pack"))
	if len(sample) < 8 && len(packs) < 30 {
		return nil
	}
	return m.Do(ctx, "-c", "repack.writeBitmaps=false", "-c", "pack.threads=1", "repack", "-d", "-q", "-n", "--geometric=2")
}
