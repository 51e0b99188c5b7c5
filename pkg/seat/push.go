package seat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// Receive serves one `git push` from a seat to a project's mirror, which takes only that seat's ticket branches.
func Receive(ctx context.Context, l *ledger.Ledger, name, project string, in io.Reader, out, errs io.Writer) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	m, err := mirror.Of(l.Home, live, project)
	if err != nil {
		return err
	}
	view, err := l.View()
	if err != nil {
		return err
	}
	var branches []string
	for t, err := range view.Tickets(ledger.Building, ledger.InReview, ledger.Landing, ledger.Parked) {
		if err != nil {
			return err
		}
		if t.TakesPushesFrom(name) {
			branches = append(branches, "refs/heads/"+t.Branch())
		}
	}
	if err := keepLargeFiles(l.Home, name, m); err != nil {
		return err
	}
	if err := m.Unlock(ctx, branches...); err != nil {
		return err
	}
	m.Env = []string{mirror.BranchesVariable + "=" + strings.Join(branches, " ")}
	return ServeGit(ctx, m.Repo, in, out, errs, "receive-pack", ".")
}

// ServeGit runs git's end of a push or a fetch on the given streams.
func ServeGit(ctx context.Context, repo git.Repo, in io.Reader, out, errs io.Writer, args ...string) error {
	cmd, err := repo.Command(ctx, args...)
	if err != nil {
		return err
	}
	// The client keeps its end open until git has exited, so the copy must not be waited for.
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(input, in)
		_ = input.Close()
	}()
	cmd.Stdout, cmd.Stderr = out, errs
	return cmd.Run()
}

// PushWork sends the actor's work on a ticket to the mirror, as the ticket's branch, and returns the commit.
// A seat's work is in its clone; the operator's is in dir, also when acting for a seat that has no clone.
// With no revision it is HEAD, and must all be committed.
func PushWork(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, t ticket.Summary, dir, revision string) (string, error) {
	live, err := l.Live()
	if err != nil {
		return "", err
	}
	m, err := mirror.Of(l.Home, live, t.Project)
	if err != nil {
		return "", err
	}
	repo := git.Repo{Dir: dir, Env: []string{"GIT_CEILING_DIRECTORIES="}}
	if actor.InSeat() {
		repo = git.At(l.Home.Clone(actor.Name, m.Name))
	}
	if actor.ByOperator {
		if node := Load(l.Home, actor.Name).Node; node.Remote() {
			return "", fault.Refused.Errorf("the clone of %s is on node %s, where --as cannot reach: ask the seat with `gitrig send`", actor.Name, node.Name)
		}
		clone, err := RecordedClone(l.Home, live, actor.Name, m.Name)
		if err != nil {
			return "", err
		}
		if clone.Exists() || dir == "" {
			repo = clone.Repo
		}
	}
	commit, err := committed(ctx, repo, m, t, revision)
	if err != nil {
		return "", err
	}
	branch := "refs/heads/" + t.Branch()
	if actor.InSeat() {
		// A real push runs the project's own pre-push hook, and finds the door if there is one.
		return commit, repo.Do(ctx, "push", "--quiet", "--force", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "origin", commit+":"+branch)
	}
	if !m.Exists() {
		if _, err := m.Fetch(ctx); err != nil {
			return "", err
		}
	}
	return commit, Clone{Repo: repo, Mirror: m}.Keep(ctx, map[string]string{branch: commit})
}

func committed(ctx context.Context, repo git.Repo, m mirror.Mirror, t ticket.Summary, revision string) (string, error) {
	if revision != "" {
		commit, err := repo.Resolve(ctx, revision)
		if err == nil && commit == "" {
			err = fault.NotFound.Errorf("%s has no commit %q", repo.Dir, revision)
		}
		return commit, err
	}
	w, err := Inspect(ctx, repo)
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the work in %s: %w", repo.Dir, err)
	case w.Midway:
		return "", fault.Refused.Errorf("%s is in the middle of a rebase or merge: finish it first", repo.Dir)
	case !w.Clean() || w.Head == "":
		return "", fault.Refused.Errorf("%s has changes that are not committed (see `git status`): commit them, remove them, or leave them out with --commit HEAD", repo.Dir)
	}
	return w.Head, checkBranch(ctx, repo, m, w, t)
}

// PrepareVerb is the call by which a confined seat has its clone made ready for a ticket that it claimed.
const PrepareVerb = "prepare"

// PrepareClaimed makes a seat's clone ready for a ticket that the seat has claimed for itself.
func PrepareClaimed(ctx context.Context, l *ledger.Ledger, name, id string) (Prepared, error) {
	var ready Prepared
	if door.Confined() {
		err := door.Call(ctx, door.Own(), PrepareVerb, id, &ready)
		return ready, err
	}
	t, clone, err := Claimed(l, name, id)
	if err != nil {
		return ready, err
	}
	if !clone.Mirror.Exists() {
		if _, err := clone.Mirror.Fetch(ctx); err != nil {
			return ready, err
		}
	}
	target, err := clone.Mirror.Target(ctx)
	if err != nil {
		return ready, err
	}
	ready, err = clone.Prepare(ctx, t, target)
	return ready, errors.Join(err, clone.RecordSaved(l, ready.Saved))
}

// Claimed returns a ticket that a seat holds, with the seat's clone for it.
func Claimed(l *ledger.Ledger, name, id string) (t *ticket.Ticket, clone Clone, err error) {
	live, err := l.Live()
	if err != nil {
		return nil, clone, err
	}
	view, err := l.View()
	if err != nil {
		return nil, clone, err
	}
	if t, err = view.Ticket(id); err != nil {
		return nil, clone, err
	}
	if !t.HeldBy(name) {
		return nil, clone, fault.Refused.Errorf("ticket %s is %s, so %s cannot work on it", t.ID, t.Where(), name)
	}
	clone, err = RecordedClone(l.Home, live, name, t.Project)
	return t, clone, err
}
