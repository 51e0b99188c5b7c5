package maintain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
)

// MainBranch is the branch of DEV that install takes, and the only one that LIVE has.
const MainBranch = "main"

const (
	currentLink = "current"
	// keptFor is how long a replaced version stays for those who are still reading it.
	keptFor = 24 * time.Hour
)

// liveGit runs git in a version of LIVE, whose files are byte for byte the commit's.
func liveGit(dir string) git.Repo {
	return plainGit(dir, "core.autocrlf=false", "fetch.unpackLimit=1", "protocol.version=2", "protocol.file.allow=always")
}

func initRepository(ctx context.Context, repo git.Repo) error {
	return repo.Do(ctx, "init", "-q", "--template=", "--object-format=sha1", "--initial-branch="+MainBranch)
}

// checkOut makes a repository that holds one commit of DEV with its history, and nothing that DEV has besides.
// The caller removes it.
func checkOut(ctx context.Context, h home.Rig, dev git.Repo, commit string) (string, error) {
	if err := os.MkdirAll(h.Work("install"), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(h.Work("install"), git.Short(commit)+"-")
	if err != nil {
		return "", err
	}
	repo := liveGit(dir)
	if err = initRepository(ctx, repo); err == nil {
		err = repo.Do(ctx, "fetch", "-q", "--no-tags", "--update-shallow", dev.Dir, commit)
	}
	if err == nil {
		err = repo.Do(ctx, "checkout", "-q", "-B", MainBranch, commit)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

func liveTarget(h home.Rig) string { return filepath.Join(filepath.Base(h.Installs()), currentLink) }

// liveVersion returns the directory that LIVE leads to and its commit. Both are empty before the first install.
func liveVersion(ctx context.Context, h home.Rig) (dir, commit string, err error) {
	dir, err = filepath.EvalSymlinks(h.Live())
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	if target, _ := os.Readlink(h.Live()); target != liveTarget(h) {
		return "", "", fault.Refused.Errorf("%s is no longer gitrig's link to the installed version: move it away, and run `gitrig install`", h.Live())
	}
	if commit, err = liveGit(dir).Resolve(ctx, "HEAD"); err != nil && ctx.Err() == nil {
		err = fmt.Errorf("LIVE is damaged (%w): remove the link %s, and run `gitrig install`", err, h.Live())
	}
	return dir, commit, err
}

// LiveCommit returns the commit that is installed.
func LiveCommit(ctx context.Context, h home.Rig) (string, error) {
	_, commit, err := liveVersion(ctx, h)
	return commit, err
}

// moveLive makes a checked-out version LIVE by one rename, once all of it is on the disk.
func moveLive(h home.Rig, checkedOut string) error {
	if err := os.MkdirAll(h.Installs(), 0o700); err != nil {
		return err
	}
	if err := files.SyncTree(checkedOut); err != nil {
		return err
	}
	version, current := filepath.Base(checkedOut), filepath.Join(h.Installs(), currentLink)
	if err := os.Rename(checkedOut, filepath.Join(h.Installs(), version)); err != nil {
		return err
	}
	if err := link(liveTarget(h), h.Live()); err != nil {
		return err
	}
	// The old version's time says when it was replaced. There is none at the first install.
	_ = os.Chtimes(current, time.Time{}, time.Now())
	if err := errors.Join(files.Sync(h.Installs()), renameio.Symlink(version, current)); err != nil {
		return err
	}
	prune(h.Installs(), version)
	prune(h.Work("install"), "")
	return files.Sync(h.Installs())
}

// link makes a symbolic link that never changes, unless it is there already.
func link(target, path string) error {
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// prune removes old versions, and what interrupted installs left. What it cannot remove waits for the next install.
func prune(dir, keep string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.IsDir() && entry.Name() != keep && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
