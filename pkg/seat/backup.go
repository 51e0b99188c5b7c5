package seat

import "context"

// Progress gives the mirror, under ref, the snapshot from which a ticket's next builder would go on, and returns it.
// It returns "" if the clone moves meanwhile, as the seat may be working.
func (c Clone) Progress(ctx context.Context, id, ref string) (string, error) {
	claim := c.Claim()
	w, err := Inspect(ctx, c.Repo)
	if err != nil || w.Head == "" || claim.Ticket != id || !claim.Building {
		return "", err
	}
	commit, err := c.interrupted(ctx, w, claim)
	if err == nil && commit == "" {
		commit, err = c.snapshot(ctx, w)
	}
	if err != nil {
		return "", err
	}
	// If HEAD has moved, some of the files may be another commit's.
	if after, err := Inspect(ctx, c.Repo); err != nil || after.Head != w.Head || after.Branch != w.Branch || after.Midway != w.Midway || c.Claim() != claim {
		return "", err
	}
	if missing, err := c.lacking(ctx, []string{commit}); err != nil || len(missing) == 0 {
		return commit, err
	}
	return commit, c.Keep(ctx, map[string]string{ref: commit})
}
