package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// askEvery bounds the rate of a project's questions to its forge, whose allowance is also the operator's.
const askEvery = 2 * time.Second

// mergeLag is how long a forge is given, after it has moved the target, to say that it has merged.
const mergeLag = time.Minute

// sighting is the forge's last word on a pull request.
type sighting struct {
	at time.Time
	// moot is set if it is not to be gated: its last commit is not the rig's, or the forge may just have merged it.
	moot bool
	// emptySince is when it was first seen to change nothing, if it still does.
	emptySince time.Time
}

// reason says what a ticket with an open pull request waits for.
func (s sighting) reason(p pull) string {
	switch {
	case !s.emptySince.IsZero():
		return "the target already has its whole change, so its pull request is about to be closed: " + p.URL
	case p.Withdrawn != "" && !s.moot:
		return "its pull request is open, and is to be gated again as the target has moved: " + p.URL
	}
	return "its pull request is open, until someone merges it: " + p.URL
}

// followPulls asks the forge about the pull requests that are due, and takes the published tickets out of the round's
// queue. One whose pass was withdrawn goes to the queue's end. It returns the time until the next is due, which is
// none if it changed anything.
func (r *round) followPulls(ctx context.Context) (rest, error) {
	lastPass := func(p pull) time.Time { return cmp.Or(p.Receipt, &Receipt{}).Gate.Started }
	slices.SortStableFunc(r.pulls, func(a, b pull) int { return lastPass(a).Compare(lastPass(b)) })
	next, vacancy := idle, r.hold == nil && r.renewals.allowed()
	for _, p := range r.pulls {
		t, err := r.view.Ticket(p.Ticket)
		if err != nil {
			return 0, err
		}
		// A new pull request is looked at often, and an old one once a minute, if there are few enough.
		interval := max(min(clock.Now().Sub(p.Published)/10, time.Minute), time.Duration(len(r.pulls))*askEvery)
		if r.sightings[p.Ticket] == nil {
			r.sightings[p.Ticket] = &sighting{}
		}
		seen := r.sightings[p.Ticket]
		var lost string
		// It is gated only in a round that has seen it still open, so that it is never stacked on its own merge.
		regate := vacancy && p.Withdrawn == forge.Pending && len(t.Waiting) == 0 && (r.standing.Red == nil || r.standing.Red.admits(t.Summary))
		if clock.Now().Sub(clock.Past(seen.at)) >= interval || t.State.Ended() || !seen.moot && (regate || r.doubt(p, t.Summary) != p.Withdrawn) {
			switch changed, err := r.followPull(ctx, p, t, seen); {
			case fault.Is(err, fault.NotFound) && t.State.Ended():
				return goOn, r.update(r.forget(p))
			case fault.Is(err, fault.NotFound): // which holds up this ticket alone
				lost, regate = text.Line(err.Error()), false
				r.trouble = fmt.Sprintf("ticket %s: %s", t.ID, lost)
			case changed || err != nil:
				return goOn, err
			}
		}
		if left := interval - clock.Now().Sub(clock.Past(seen.at)); left > 0 {
			interval = left
		}
		next = min(next, interval)
		if p.carries(t.Summary) && t.State == ticket.Landing {
			r.activity.Waits[t.ID] = cmp.Or(lost, seen.reason(p))
			r.queue = slices.DeleteFunc(r.queue, func(queued ticket.Summary) bool { return queued.ID == t.ID })
			if regate && !seen.moot {
				r.queue, vacancy = append(r.queue, t.Summary), false
			}
		}
	}
	return next, nil
}

func (r *round) forget(p pull) func(*ledger.Change) error {
	return func(c *ledger.Change) error {
		c.Delete(r.pullPath(p.Ticket))
		delete(r.sightings, p.Ticket)
		return nil
	}
}

func (r *round) followPull(ctx context.Context, p pull, t *ticket.Ticket, seen *sighting) (changed bool, err error) {
	forget := r.forget(p)
	if p.Number == 0 {
		if !t.State.Ended() {
			return false, nil
		}
		return true, r.update(forget)
	}
	client, err := r.connect(ctx)
	if err != nil {
		return false, err
	}
	// The target is read first, so that a ticket is never found in conflict with its own merge.
	if err := r.fetch(ctx); err != nil {
		return false, err
	}
	now, err := client.Pull(ctx, p.Number)
	switch {
	case fault.Is(err, fault.NotFound):
		return false, fault.NotFound.Errorf("its pull request %s is gone or hidden (%w); if it is gone, cancel the ticket, or reject it to have another opened", p.URL, err)
	case err != nil:
		return false, err
	case now.State == forge.Merged:
		return true, r.merged(ctx, p, now)
	case now.State == forge.Closed:
		return true, r.update(func(c *ledger.Change) error {
			t, err := c.Ticket(p.Ticket)
			if err == nil && t.State == ticket.Landing && p.carries(t.Summary) {
				err = c.Park(t, ticket.ForRepair, "its pull request "+p.URL+" was closed without a merge")
			}
			return errors.Join(err, forget(c))
		})
	case t.State.Ended():
		if err := client.Close(ctx, p.Number, fmt.Sprintf("Ticket %s is %s, so this is no longer needed.", t.ID, t.State)); err != nil {
			return false, err
		}
		return true, r.update(forget)
	}
	emptySince := cmp.Or(seen.emptySince, clock.Now())
	*seen = sighting{at: clock.Now(), moot: now.Head != p.Receipt.Tip()}
	switch doubt := r.doubt(p, t.Summary); {
	case seen.moot:
		return false, nil
	case doubt != p.Withdrawn:
		return true, r.withdraw(ctx, p, doubt)
	case doubt != forge.Pending || len(t.Waiting) > 0:
		return false, nil
	}
	return r.tryMerge(ctx, t, seen, emptySince)
}

// tryMerge sends a ticket back that conflicts with the moved target, which need not wait for its turn at the gate.
// One that changes nothing is left alone for mergeLag from emptySince. Then it is stacked, which finds it landed.
func (r *round) tryMerge(ctx context.Context, t *ticket.Ticket, seen *sighting, emptySince time.Time) (changed bool, err error) {
	picker := r.picks.on(r.mirror, r.live.Dir)
	base, err := picker.point(ctx, r.target.Tip)
	if err != nil {
		return false, err
	}
	against, err := picker.against(ctx, base.commit, t)
	if err != nil {
		return false, err
	}
	tree, conflicts, err := picker.merge(ctx, against, t.Commit)
	if tree == base.tree {
		seen.emptySince, seen.moot = emptySince, clock.Now().Sub(clock.Past(emptySince)) < mergeLag
	}
	if len(conflicts) == 0 {
		return false, err
	}
	return true, r.conflict(ctx, car{ticket: t.Summary, pick: pick{conflict: conflictsIn(conflicts), contested: conflicts}})
}

// merged closes a ticket once the target has what the forge made of its pull request: a merge, a squash or a rebase.
func (r *round) merged(ctx context.Context, p pull, now forge.Pull) error {
	r.fetched = nil
	if err := r.fetch(ctx); err != nil {
		return err
	}
	tip := cmp.Or(now.MergeCommit, now.Head)
	has, err := r.targetHas(ctx, tip)
	if err != nil {
		return err
	}
	if !has {
		return fault.NotFound.Errorf("the forge says that %s is merged, but %s does not have the merge: bring it there, or cancel the ticket", p.URL, r.target.Branch)
	}
	receipt := *p.Receipt
	latest, err := firstParents(ctx, r.mirror.Repo, "--max-count="+strconv.Itoa(len(receipt.Commits)), tip)
	if err != nil {
		return err
	}
	receipt.Commits, receipt.PullRequest = nil, p.URL
	for i, commit := range latest {
		if i > 0 && commit.Ticket != p.Ticket {
			break
		}
		receipt.Commits, receipt.Base = slices.Insert(receipt.Commits, 0, commit.Commit), commit.parent
	}
	if !slices.Contains(p.Heads, now.Head) {
		receipt.Amended = now.Head
	}
	return r.update(func(c *ledger.Change) error {
		// A commit that the forge made need not have the trailer.
		c.Put(fanned("merges", tip), p.Ticket)
		return errors.Join(r.forget(p)(c), amend(c, r.project, func(st *standing) error { return r.close(c, st, receipt) }))
	})
}
