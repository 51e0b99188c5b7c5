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
	heads, err := m.listHeads(ctx, "HEAD")
	if err != nil {
		return Target{}, fmt.Errorf("project %s: cannot read its repository; check `repo` in gitrig.yaml and your access to it: %w", m.Name, err)
	}
	branch, tip := m.pickBranch(heads)
	if tip == "" {
		return Target{}, fault.Invalid.Errorf("project %s: its repository has no branch %s: make a first commit there, or set `branch` in gitrig.yaml", m.Name, branch)
	}
	return Target{Branch: branch, Tip: tip}, nil
}

func (m Mirror) listHeads(ctx context.Context, more ...string) (string, error) {
	return git.At(m.home.Dir).Run(ctx, append([]string{"ls-remote", "--symref", "--", m.Project.Repo, "refs/heads/*", "refs/remotes/origin/HEAD"}, more...)...)
}

// followRename moves the mirror on from a target that could not be fetched, if the settings name none, the repository
// has lost it, and its default branch has all that the target had. It returns that branch, or "".
func (m Mirror) followRename(ctx context.Context, was Target) string {
	if m.Project.Branch != "" {
		return ""
	}
	var head []string
	if m.checkout() == "" { // whose HEAD may be any topic branch
		head = []string{"HEAD"}
	}
	heads, err := m.listHeads(ctx, head...)
	branch, tip := m.pickBranch(heads)
	if err != nil || tip == "" || strings.Contains(heads+"\n", "\trefs/heads/"+was.Branch+"\n") || m.fetchInto(ctx, m.Repo, branch) != nil {
		return ""
	}
	if kept, _ := m.Contains(ctx, "refs/heads/"+branch, was.Tip); !kept || m.Do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+branch) != nil {
		return ""
	}
	return branch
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
