package seat

import (
	"context"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// OtherWork returns the ticket that a seat is in the middle of, if that is not the given one. Its clone is then not
// to be switched.
func OtherWork(view ledger.View, name, id string) (string, error) {
	held, err := Holdings(view)
	if current, ok := Current(held[name]); ok && current.Told == current.Claim && current.ID != id {
		return current.ID, nil
	}
	return "", err
}

// PushAnyWork is PushWork for a ticket that may have needed no commit, and then returns "".
func PushAnyWork(ctx context.Context, l *ledger.Ledger, view ledger.View, actor ledger.Actor, t *ticket.Ticket) (string, error) {
	building := t.State == ticket.Building || t.State == ticket.Parked && t.Parking.From == ticket.Building
	if !building || t.Seat != actor.Name {
		return "", nil
	}
	if ClaimOf(l.Home, actor.Name, t.Project).Ticket != t.ID {
		if t.Told == 0 && t.Commit == "" && len(t.Writers) <= 1 {
			return "", nil
		}
		// Earlier work on it is elsewhere, and must not be left behind.
		if other, err := OtherWork(view, actor.Name, t.ID); err != nil {
			return "", err
		} else if other != "" {
			return "", fault.NotYet.Errorf("%s's clone is on ticket %s: finish that first, and ticket %s then comes as a message", actor.Name, other, t.ID)
		}
		if _, err := PrepareClaimed(ctx, l, actor.Name, t.ID); err != nil {
			return "", err
		}
	}
	if has, err := hasWork(ctx, l, actor, t.Project); err != nil || !has {
		return "", err
	}
	return PushWork(ctx, l, actor, t.Summary, "", "HEAD")
}

func hasWork(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, project string) (bool, error) {
	live, err := l.Live()
	if err != nil {
		return false, err
	}
	m, err := mirror.Of(l.Home, live, project)
	if err != nil {
		return false, err
	}
	repo := git.At(l.Home.Clone(actor.Name, m.Name))
	if actor.ByOperator {
		clone, err := RecordedClone(l.Home, live, actor.Name, m.Name)
		if err != nil {
			return false, err
		}
		repo = clone.Repo
	}
	w, err := Inspect(ctx, repo)
	if err != nil {
		return false, err
	}
	if !w.Clean() {
		return false, fault.Refused.Errorf("%s has changes that are not committed (see `git status`), and no other seat would see them: commit or remove them", repo.Dir)
	}
	target, err := m.Target(ctx)
	if err != nil {
		return false, err
	}
	landed, err := repo.Contains(ctx, target.Tip, w.Head)
	return !landed, err
}
