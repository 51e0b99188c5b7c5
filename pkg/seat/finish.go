package seat

import (
	"context"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// Occupying returns the other ticket whose job is under way in the clone that t needs, or "".
func Occupying(h home.Rig, view ledger.View, name string, t ticket.Summary) (string, error) {
	claim := ClaimOf(h, name, t.Project)
	if claim.Ticket == "" || claim.Ticket == t.ID {
		return "", nil
	}
	other, err := view.Ticket(claim.Ticket)
	if err != nil || !other.HeldBy(name) || other.Claim != claim.Number {
		return "", err
	}
	return other.ID, nil
}

// CheckCloneIsOn refuses a seat whose clone shows another ticket's work, which it would submit or judge as t's.
func CheckCloneIsOn(h home.Rig, name string, t ticket.Summary) error {
	other := ClaimOf(h, name, t.Project).Ticket
	if other == "" || other == t.ID {
		return nil
	}
	return fault.Refused.Errorf("ticket %s is %s, but the clone of %s is on ticket %s: finish that one and end the turn; the rig then hands over what is next",
		t.ID, t.Where(), name, other)
}

// CheckNothingToSubmit refuses a builder that would close a ticket over commits that no reviewer has seen.
func CheckNothingToSubmit(ctx context.Context, l *ledger.Ledger, name string, t ticket.Summary) error {
	if t.State != ticket.Building || !t.HeldBy(name) || ClaimOf(l.Home, name, t.Project).Ticket != t.ID {
		return nil
	}
	live, err := l.Live()
	if err != nil {
		return err
	}
	m, err := mirror.Of(l.Home, live, t.Project)
	if err != nil {
		return err
	}
	target, err := m.Target(ctx)
	if err != nil {
		return err
	}
	repo := git.At(l.Home.Clone(name, m.Name))
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil || head == "" || head == t.Commit {
		return err
	}
	if landed, err := repo.Contains(ctx, target.Tip, head); landed || err != nil {
		return err
	}
	return fault.Refused.Errorf("%s has commits for ticket %s, which a close would never land: finish with `gitrig ticket submit %[2]s`, or if they are not wanted, run `git reset --hard origin/%s` first",
		repo.Dir, t.ID, target.Branch)
}

// checkBranch refuses a HEAD that is plainly not the ticket's work: it is on another ticket's branch, or it has
// nothing new while the ticket's own branch has.
func checkBranch(ctx context.Context, repo git.Repo, m mirror.Mirror, w Work, t ticket.Summary) error {
	if w.Branch == t.Branch() || !m.Exists() {
		return nil
	}
	if ticket.IsBranch(w.Branch) {
		return fault.Refused.Errorf("%s is on branch %s, which is another ticket's: switch to the work on %s, or name it with --commit", repo.Dir, w.Branch, t.ID)
	}
	own, err := repo.Resolve(ctx, "refs/heads/"+t.Branch())
	if err != nil || own == "" || own == w.Head {
		return err
	}
	target, err := m.Target(ctx)
	if err != nil {
		return err
	}
	// The operator's own repository need not have the mirror's tip, and then nothing can be said.
	if landed, _ := repo.Contains(ctx, target.Tip, w.Head); landed {
		return fault.Refused.Errorf("HEAD in %s has nothing new, and the work on ticket %s is on its branch: run `git switch %s` first", repo.Dir, t.ID, t.Branch())
	}
	return nil
}
