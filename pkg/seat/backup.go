package seat

import (
	"context"

	"gitrig/pkg/ticket"
)

// Progress gives the mirror, under ref, a commit of the work tree on top of the branch of a ticket,
// and returns it. It returns "" if the work tree is elsewhere, as in a rebase. The seat may be working meanwhile.
func (c Clone) Progress(ctx context.Context, id, ref string) (string, error) {
	w, err := Inspect(ctx, c.Repo)
	if err != nil || w.Midway || w.Head == "" || w.Branch != ticket.BranchPrefix+id {
		return "", err
	}
	commit, err := c.snapshot(ctx, w)
	if err != nil {
		return "", err
	}
	// If HEAD has moved, some of the files may be another commit's.
	if after, err := Inspect(ctx, c.Repo); err != nil || after.Head != w.Head || after.Branch != w.Branch {
		return "", err
	}
	if missing, err := c.lacking(ctx, []string{commit}); err != nil || len(missing) == 0 {
		return commit, err
	}
	return commit, c.Keep(ctx, map[string]string{ref: commit})
}
