package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
)

// Hold points refs at commits, and returns once they would outlast a power cut. git syncs a ref's
// content, but not the rename that gives it its name, so the directories are synced here.
func (m Mirror) Hold(ctx context.Context, refs map[string]string) error {
	if err := m.Unlock(ctx, slices.Collect(maps.Keys(refs))...); err != nil {
		return err
	}
	var updates strings.Builder
	dirs := map[string]bool{}
	for ref, commit := range refs {
		fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", ref, commit)
		for dir := path.Dir(ref); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	if _, err := m.Output(ctx, strings.NewReader(updates.String()), "update-ref", "--stdin", "-z"); err != nil {
		return err
	}
	for dir := range dirs {
		// A ref that was packed already, at that commit, has no directory.
		if err := files.Sync(filepath.Join(m.Dir, dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Unlock makes way for an update of refs that a killed git has left locked. Without such a lock it starts no process.
func (m Mirror) Unlock(ctx context.Context, refs ...string) error {
	if slices.ContainsFunc(refs, func(ref string) bool { return files.Exists(filepath.Join(m.Dir, ref+".lock")) }) {
		return m.DropStaleLocks(ctx)
	}
	return nil
}
