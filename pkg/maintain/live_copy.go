package maintain

import (
	"context"
	"os"

	"gitrig/pkg/git"
	"gitrig/pkg/home"
)

// CopyLive installs in a node's home what the rig has installed. fetch gets it with the given refspec.
func CopyLive(ctx context.Context, h home.Rig, fetch func(into git.Repo, refspec string) error) error {
	if err := os.MkdirAll(h.Work("install"), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(h.Work("install"), "copy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	repo := liveGit(dir)
	if err = initRepository(ctx, repo); err == nil {
		err = fetch(repo, "HEAD:refs/copied")
	}
	if err == nil {
		err = repo.Do(ctx, "checkout", "-q", "-B", MainBranch, "refs/copied")
	}
	if err != nil {
		return err
	}
	return moveLive(h, dir)
}
