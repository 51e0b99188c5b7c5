package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
)

const (
	currentLink = "current"
	// keptFor is how long a replaced version stays for those who are still reading it.
	keptFor = 24 * time.Hour
)

// liveGit runs git in a version of LIVE, whose files are byte for byte the commit's.
func liveGit(dir string) configure.Repo {
	return configure.At(dir, "core.autocrlf=false", "core.eol=lf", "core.attributesFile=/dev/null", "core.symlinks=true",
		"fetch.unpackLimit=1", "protocol.version=2", "protocol.file.allow=always")
}

// checkOut makes a repository that holds one commit of DEV with its history, and nothing that DEV has besides.
// The caller removes it.
func checkOut(ctx context.Context, h home.Rig, dev configure.Repo, commit string) (string, error) {
	return checkOutFetched(ctx, h, git.Short(commit), commit, func(into git.Repo) error {
		return into.Do(ctx, "fetch", "-q", "--no-tags", "--update-shallow", dev.Dir, commit)
	})
}

func checkOutFetched(ctx context.Context, h home.Rig, name, revision string, fetch func(into git.Repo) error) (string, error) {
	if err := os.MkdirAll(h.Work("install"), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(h.Work("install"), name+"-")
	if err != nil {
		return "", err
	}
	repo := liveGit(dir)
	if err = repo.Init(ctx); err == nil {
		err = fetch(repo.Repo)
	}
	if err == nil {
		err = repo.Do(ctx, "checkout", "-q", "-B", configure.MainBranch, revision)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// CopyLive installs in a node's home what the rig has installed. fetch gets it with the given refspec.
func CopyLive(ctx context.Context, h home.Rig, fetch func(into git.Repo, refspec string) error) error {
	const copied = "refs/copied"
	dir, err := checkOutFetched(ctx, h, "copy", copied, func(into git.Repo) error { return fetch(into, "HEAD:"+copied) })
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return moveLive(h, dir)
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
