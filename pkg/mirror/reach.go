package mirror

import (
	"cmp"
	"context"
	"fmt"
	"strings"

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

// pickBranch finds the target in the output of ls-remote. A checkout's HEAD is only what its user is working on,
// so there the branch that its own origin prefers comes first, and then the usual names.
func (m Mirror) pickBranch(heads string) (branch, tip string) {
	tips, links := map[string]string{}, map[string]string{}
	for line := range strings.Lines(heads) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if target, ok := strings.CutPrefix(value, "ref: "); ok {
			links[ref] = target
		} else {
			tips[ref] = value
		}
	}
	head := strings.TrimPrefix(links["HEAD"], "refs/heads/")
	candidates := []string{head, "main", "master"}
	switch {
	case m.Project.Branch != "":
		candidates = []string{m.Project.Branch}
	case m.checkout() != "":
		candidates = []string{strings.TrimPrefix(links["refs/remotes/origin/HEAD"], "refs/remotes/origin/"), "main", "master", head}
	}
	for _, branch := range candidates {
		if tip := tips["refs/heads/"+branch]; tip != "" {
			return branch, tip
		}
	}
	return cmp.Or(m.Project.Branch, head, "main"), ""
}
