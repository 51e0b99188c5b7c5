package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/proc"
)

const (
	// lockGrace outlasts the locks of holders that cannot be seen, such as a library or a git in another directory.
	lockGrace = 500 * time.Millisecond
	// lockPatience is how long DropStaleLocks waits for a running git to end.
	lockPatience = 5 * time.Second
)

// DropStaleLocks removes the lock files that a killed git or a power cut has left. It is for the rig's own
// repositories only. A lock is stale if it is unchanged after every git that could have made it has ended.
func (r Repo) DropStaleLocks(ctx context.Context) error {
	// A seat can plant links in its clone, or put one in its place.
	root, err := os.OpenRoot(filepath.Dir(r.Dir))
	if err != nil {
		return err
	}
	defer root.Close()
	gitDir := filepath.Base(r.Dir)
	if files.Exists(filepath.Join(r.Dir, ".git")) {
		gitDir += "/.git"
	}
	locks := findLocks(root, gitDir)
	if len(locks) == 0 {
		return nil
	}
	holders, err := proc.WorkingIn(r.Dir, "git")
	if err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < lockGrace || slices.ContainsFunc(holders, proc.ID.Alive); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Since(began) > lockPatience {
			return ctx.Err()
		}
	}
	for name, was := range locks {
		if now, gone := root.Lstat(name); gone == nil && os.SameFile(was, now) && was.ModTime().Equal(now.ModTime()) {
			err = errors.Join(err, root.Remove(name))
		}
	}
	return err
}

// findLocks leaves out what is large, and linked work trees, whose git runs elsewhere.
func findLocks(root *os.Root, gitDir string) map[string]fs.FileInfo {
	locks := map[string]fs.FileInfo{}
	_ = fs.WalkDir(root.FS(), gitDir, func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && path.Dir(name) == gitDir && slices.Contains([]string{"objects", "lfs", "worktrees"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && path.Ext(name) == ".lock":
			locks[name], _ = root.Lstat(name)
		}
		return nil
	})
	return locks
}
