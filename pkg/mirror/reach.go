package mirror

import (
	"context"
	"fmt"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
)

// Reach asks the real repository for its target branch, and fetches nothing.
func (m Mirror) Reach(ctx context.Context) (Target, error) {
	heads, err := git.At(m.home.Dir).Run(ctx, "ls-remote", "--symref", "--", m.Project.Repo, "HEAD", "refs/heads/*", "refs/remotes/origin/HEAD")
	if err != nil {
		return Target{}, fmt.Errorf("project %s: cannot read its repository; check `repo` in gitrig.yaml and your access to it: %w", m.Name, err)
	}
	branch, tip := m.pickBranch(heads)
	if tip == "" {
		return Target{}, fault.Invalid.Errorf("project %s: its repository has no branch %s: make a first commit there, or set `branch` in gitrig.yaml", m.Name, branch)
	}
	return Target{Branch: branch, Tip: tip}, nil
}
