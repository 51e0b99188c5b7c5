package seat

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// snapshot commits the whole work tree on top of HEAD without touching the clone's index, branch or files.
// The same work always gives the same commit. If git cannot add some files, it returns a commit of the rest with the error.
func (c Clone) snapshot(ctx context.Context, w Work) (string, error) {
	if w.Changes == 0 && w.Head != "" {
		return c.commitUnfinished(ctx, w.Head+"^{tree}", w.Head)
	}
	// The clone's index, not HEAD, says which ignored files are tracked.
	staged, err := c.Output(ctx, nil, "ls-files", "--stage", "-z")
	if err != nil {
		return "", err
	}
	var leftOut error
	commit, err := c.commitStaged(ctx, w.Head, func(scratch git.Repo) error {
		if _, err := scratch.Output(ctx, strings.NewReader(staged), "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		err := scratch.Do(ctx, "-c", "core.safecrlf=false", "add", "--all", "--ignore-errors")
		if git.ExitCode(err) == 1 {
			leftOut, err = err, nil
		}
		return err
	})
	return commit, errors.Join(err, leftOut)
}

// commitStaged commits on top of parent what stage puts into an empty index.
func (c Clone) commitStaged(ctx context.Context, parent string, stage func(scratch git.Repo) error) (string, error) {
	// Several processes may take a snapshot at once, so each has an index of its own.
	index := filepath.Join(c.Dir, ".git", "gitrig-index-"+rand.Text())
	defer os.Remove(index)
	scratch := c.Repo
	scratch.Env = []string{"GIT_INDEX_FILE=" + index}
	if err := stage(scratch); err != nil {
		return "", err
	}
	tree, err := scratch.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return c.commitUnfinished(ctx, tree, parent)
}

func (c Clone) commitUnfinished(ctx context.Context, tree, parent string) (string, error) {
	repo := c.Repo
	repo.Env = []string{"GIT_AUTHOR_DATE=@1 +0000", "GIT_COMMITTER_DATE=@1 +0000"}
	commit := []string{"commit-tree", "--no-gpg-sign", "-m", "Unfinished work of " + c.Seat.Name}
	if parent != "" {
		commit = append(commit, "-p", parent)
	}
	if claim := c.Claim(); claim.Building {
		pushed, err := c.Resolve(ctx, claim.pushedRef())
		if err != nil {
			return "", err
		}
		if pushed != "" {
			commit = append(commit, "-m", afterPush+pushed)
		}
	}
	return repo.Run(ctx, append(commit, tree)...)
}

// afterPush starts the line by which a snapshot names the last push of its ticket that the clone knew of.
const afterPush = "After-push: "

// Overtaken reports whether a ticket's pushed commit is later work than a snapshot, as when the clone has been lost since.
// History alone cannot tell, since a builder may take a pushed commit back and go on from its parent.
func Overtaken(ctx context.Context, m mirror.Mirror, snapshot, pushed string) (bool, error) {
	out, err := m.Run(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%P%n%b", snapshot, "--")
	parent, body, _ := strings.Cut(out, "\n")
	if err != nil || parent == pushed || strings.Contains(body, afterPush+pushed) {
		return false, err
	}
	return m.Contains(ctx, pushed, parent)
}

// autostash returns the changes that an unfinished rebase or merge has put away, which `git stash list` leaves out, or "".
func (c Clone) autostash(ctx context.Context, w Work) (string, error) {
	for _, name := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if w.Midway && files.Exists(filepath.Join(c.Dir, ".git", name)) {
			return c.Resolve(ctx, name)
		}
	}
	return "", nil
}

// interrupted is the snapshot to go on from if the work tree is no place for that, and otherwise "". It has the
// ticket's work as it was before half a rebase or merge, or before a look at another commit.
func (c Clone) interrupted(ctx context.Context, w Work, claim Claim) (string, error) {
	base, err := c.baseOf(ctx, w, claim)
	if err != nil || base == w.Head && !w.Midway {
		return "", err
	}
	held, err := c.autostash(ctx, w)
	if err != nil {
		return "", err
	}
	untracked, err := c.Output(ctx, nil, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return "", err
	}
	return c.commitStaged(ctx, base, func(scratch git.Repo) error {
		if err := scratch.Do(ctx, "read-tree", cmp.Or(held, base)); err != nil {
			return err
		}
		// If one cannot be added, the commits still count, and the snapshot of the work tree reports it.
		_, _ = scratch.Output(ctx, strings.NewReader(untracked), "-c", "core.safecrlf=false", "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		return nil
	})
}

// baseOf returns the last commit of a ticket's work: the tip of its branch, unless the work has gone on elsewhere.
func (c Clone) baseOf(ctx context.Context, w Work, claim Claim) (string, error) {
	branch := ticket.BranchPrefix + claim.Ticket
	if w.Branch == branch {
		return w.Head, nil
	}
	tip, err := c.Resolve(ctx, "refs/heads/"+branch)
	if err != nil || tip == "" || w.Midway && w.Branch == "" {
		return cmp.Or(tip, w.Head), err
	}
	target, err := c.Mirror.Target(ctx)
	if err != nil {
		return "", err
	}
	counts, err := c.Run(ctx, "rev-list", "--left-right", "--count", tip+"..."+w.Head, "^"+target.Tip, "--")
	if onBranch, onHead, _ := strings.Cut(counts, "\t"); onBranch != "0" && onHead == "0" {
		return tip, err
	}
	return w.Head, err
}
