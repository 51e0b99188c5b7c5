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
	"gitrig/pkg/files"
)

// droppedRefs holds, as TIME-COMMIT, each tip that the target lost by being reset, amended, rebased or set to another branch.
const droppedRefs = "refs/gitrig/dropped/"

// tipPath holds the target's tip as of the last fetch, whichever branch was the target then.
func (m Mirror) tipPath() string { return filepath.Join(m.Dir, "target-at.json") }

func (m Mirror) formerTip(ctx context.Context, branch string) (string, error) {
	if noted, err := files.ReadJSON[string](m.tipPath()); err == nil {
		if tip, err := m.Resolve(ctx, noted); tip != "" || err != nil {
			return tip, err
		}
	}
	return m.Resolve(ctx, "refs/heads/"+branch)
}

// noteTip records the target's tip, and remembers a former one that it no longer has.
func (m Mirror) noteTip(ctx context.Context, former, tip string) error {
	if noted, _ := files.ReadJSON[string](m.tipPath()); noted == tip {
		return nil
	}
	if former != "" && former != tip {
		kept, err := m.Contains(ctx, tip, former)
		if err == nil && !kept {
			err = m.Do(ctx, "update-ref", fmt.Sprintf("%s%d-%s", droppedRefs, clock.Now().UnixNano(), former), former)
		}
		if err != nil {
			return err
		}
	}
	return files.WriteJSON(m.tipPath(), tip)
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
