package maintain

import (
	"context"
	"errors"

	"gitrig/pkg/configure"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/install"
)

// noteChange remembers what apply changes, if anything, for a later rollback.
func (r *retool) noteChange() error {
	c, n := r.candidate, &r.notes
	switch upgrading := files.Exists(r.nextBinary()); {
	case n.Applying && n.To == c.To:
		n.Upgraded = n.Upgraded || upgrading
	case c.From != c.To || upgrading:
		n.From, n.To, n.Upgraded, n.Applying = c.From, c.To, upgrading, true
		if n.Undo == n.Restored { // that rollback is over, and the next is to undo this change
			n.Undo = ""
		}
	}
	return r.remember()
}

// undo returns a commit on top of main that has the files from before the last retool. Only apply moves a ref to it.
func (r *retool) undo(ctx context.Context, snapshot *Snapshot) (string, error) {
	installed, err := install.LiveCommit(ctx, r.ledger.Home)
	if err != nil {
		return "", err
	}
	tip, err := r.dev.Resolve(ctx, configure.MainRef)
	if err != nil || tip == r.notes.Undo {
		return tip, err
	}
	before := snapshot.Live
	// The drain may have begun on files that were since rolled back.
	if restored := r.notes.Restored; restored != "" {
		if since, _ := r.dev.Contains(ctx, restored, before); since {
			before = restored
		}
	}
	if before == installed {
		before = r.notes.From
	}
	if before == "" {
		return "", errors.New("there has been no retool to roll back")
	}
	r.notes.Undo, err = r.dev.Run(ctx, "commit-tree", "-p", tip, "-m", "Return to the rig's files of "+git.Short(before), before+"^{tree}")
	return r.notes.Undo, err
}
