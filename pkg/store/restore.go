package store

import (
	"context"
	"errors"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/git"
)

// Repo is the store as the git program sees it, with the user's own credentials, for reading and pushing.
func (s *Store) Repo() git.Repo { return git.Repo{Dir: s.dir, Env: []string{"GIT_DIR=.git"}} }

// Restore makes a store from a ref of another repository, with its whole history.
func Restore(ctx context.Context, dir, remote, ref string) error {
	return establish(dir, func(s *Store) (plumbing.Hash, error) {
		err := s.Repo().Do(ctx, "-c", "fetch.fsckObjects=true", "-c", "fetch.unpackLimit=1", "-c", "pack.indexVersion=2",
			"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-head-ok", "--", remote, ref+":"+Branch)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		tip, err := s.tip()
		if err != nil {
			return plumbing.ZeroHash, errors.Join(errors.New("the copy cannot be used"), err)
		}
		return tip.commit, nil
	})
}
