package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
	"gitrig/pkg/tracker"
)

// pull is a ticket's one pull request, from the first push of its branch until it is merged or closed.
type pull struct {
	Ticket string `json:"ticket"`
	// Number is 0 until the forge has opened it.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Heads are the commits that the branch may be moved away from without losing anyone's work.
	Heads []string `json:"heads"`
	// Receipt describes what was last published.
	Receipt   *Receipt  `json:"receipt,omitempty"`
	Published time.Time `json:"published,omitzero"`
}

// PullBranchPrefix starts the name of a pull request's branch in the real repository.
const PullBranchPrefix = "gitrig/"

// gateCheck is the name under which the forge shows the gate's result.
const gateCheck = "gitrig/gate"

func pullsDir(project string) string { return "landing/pulls/" + project }

func (r *round) pullPath(id string) string { return pullsDir(r.project) + "/" + id + ".json" }

func (p pull) carries(t ticket.Summary) bool {
	return p.Ticket == t.ID && p.Receipt != nil && p.Receipt.Reviewed == t.Commit
}

func (r *round) connect(ctx context.Context) (forge.Client, error) {
	if r.forge == nil {
		repo, err := tracker.RepoOf(r.live, r.project)
		if err != nil {
			return forge.Client{}, err
		}
		r.forge = new(tracker.Connect(ctx, r.live, repo))
	}
	return *r.forge, nil
}

// publish pushes a ticket that has passed the gate to a branch of its own, and opens or updates its pull request.
func (r *round) publish(ctx context.Context, c car, passed GateRun) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, remoteLimit)
	defer cancel()
	id, branch := c.ticket.ID, PullBranchPrefix+c.ticket.ID
	p, known, err := ledger.Get[pull](r.view, r.pullPath(id))
	if err != nil {
		return err
	}
	listing, err := r.mirror.Run(ctx, "ls-remote", "--", r.mirror.Project.Repo, "refs/heads/"+branch)
	if err != nil {
		return err
	}
	head, _, _ := strings.Cut(listing, "\t")
	foreign := known && head != "" && !slices.Contains(p.Heads, head)
	p.Ticket, p.Heads = id, slices.Compact([]string{head, c.tip.commit})
	if foreign {
		return r.move(c.ticket, func(change *ledger.Change, t *ticket.Ticket) error {
			change.Put(r.pullPath(id), p)
			return change.Park(t, ticket.ForRepair, fmt.Sprintf("someone has pushed %s to its branch %s, which its new commit would replace", git.Short(head), branch))
		})
	}
	begun, err := r.begin([]car{c}, func(change *ledger.Change) error {
		change.Put(r.pullPath(id), p)
		return nil
	})
	if !begun {
		return err
	}
	if err = r.mirror.PushLargeFiles(ctx, c.base, c.tip.commit); err == nil {
		err = r.push(ctx, c.tip.commit, branch, "--force-with-lease=refs/heads/"+branch+":"+head)
	}
	if refusal, ok := errors.AsType[*refusedError](err); ok {
		return r.refused([]car{c}, refusal)
	} else if err != nil {
		return err
	}
	t, err := r.view.Ticket(id)
	if err != nil {
		return err
	}
	if err := client.MarkPassed(ctx, c.tip.commit, gateCheck, "The gate "+passed.Outcome()); fault.Is(err, fault.Refused) || fault.Is(err, fault.NotFound) {
		// Many tokens may open a pull request and not set a status. Its text has the result too.
		r.report(fmt.Errorf("ticket %s gets no %s status: %w", id, gateCheck, err))
	} else if err != nil {
		return err
	}
	opened, err := client.Propose(ctx, forge.Proposal{Head: branch, Base: r.target.Branch, Title: text.Clip(text.Line(t.Title), 200), Body: r.describe(t, c, passed)})
	if err != nil {
		return err
	}
	return r.update(func(change *ledger.Change) error {
		p.Number, p.URL, p.Receipt, p.Published = opened.Number, opened.URL, new(r.receipt(c, passed)), change.Now
		change.Put(r.pullPath(id), p)
		change.DropSlot(r.project)
		t, err := change.Ticket(id)
		if err != nil {
			return err
		}
		if !slices.Contains(t.Links, p.URL) {
			t.Links = append(t.Links, p.URL)
		}
		change.SaveWith(t, journal.Entry{Kind: PullPublished, Text: p.URL, Data: map[string]string{"project": r.project, "url": p.URL, "commit": c.tip.commit}})
		return amend(change, r.project, func(st *standing) error {
			st.Origin = cmp.Or(st.Origin, c.base)
			r.accepted(change, st, id)
			return nil
		})
	})
}

// describe writes a pull request's text. What agents and strangers wrote is quoted. The gate's command and log
// stay out of it, as the repository may be public.
func (r *round) describe(t *ticket.Ticket, c car, passed GateRun) string {
	request := strings.TrimSpace(t.Title + "\n\n" + text.Clip(t.Body, 20000))
	return fmt.Sprintf("Ticket %s:\n\n%s\n\nBuilt by %s. Reviewed by %s, who approved commit %s.\n\nThe gate %s on %s, which is this work on top of %s.\n",
		t.ID, forge.Quote(text.Safe(request)), cmp.Or(strings.Join(t.Writers, " and "), t.Author), c.reviewer, git.Short(c.ticket.Commit),
		passed.Outcome(), c.tip.commit, c.base)
}

// askEvery bounds the rate of a project's questions to its forge, whose allowance is also the operator's.
const askEvery = 2 * time.Second

// followPulls asks the forge about the pull requests that are due, and takes the published tickets out of the round's
// queue. It returns the time until the next is due, which is none if it changed anything.
func (r *round) followPulls(ctx context.Context) (rest, error) {
	next, asked := idle, map[string]time.Time{}
	for _, p := range r.pulls {
		t, err := r.view.Ticket(p.Ticket)
		if err != nil {
			return 0, err
		}
		// A new pull request is looked at often, and an old one once a minute, if there are few enough.
		interval := max(min(clock.Now().Sub(p.Published)/10, time.Minute), time.Duration(len(r.pulls))*askEvery)
		asked[p.Ticket] = r.asked[p.Ticket]
		reason := "its pull request is open, until someone merges it: " + p.URL
		if clock.Now().Sub(asked[p.Ticket]) >= interval || t.State.Ended() {
			switch changed, err := r.followPull(ctx, p, t); {
			case fault.Is(err, fault.NotFound) && t.State.Ended():
				return goOn, r.update(r.forget(p))
			case fault.Is(err, fault.NotFound): // which holds up this ticket alone
				reason = text.Line(err.Error())
				r.trouble = fmt.Sprintf("ticket %s: %s", t.ID, reason)
			case changed || err != nil:
				return goOn, err
			default:
				asked[p.Ticket] = clock.Now()
			}
		}
		if left := interval - clock.Now().Sub(asked[p.Ticket]); left > 0 {
			interval = left
		}
		next = min(next, interval)
		if p.carries(t.Summary) && t.State == ticket.Landing {
			r.activity.Waits[t.ID] = reason
			r.queue = slices.DeleteFunc(r.queue, func(queued ticket.Summary) bool { return queued.ID == t.ID })
		}
	}
	r.asked = asked
	return next, nil
}

func (r *round) forget(p pull) func(*ledger.Change) error {
	return func(c *ledger.Change) error {
		c.Delete(r.pullPath(p.Ticket))
		return nil
	}
}

func (r *round) followPull(ctx context.Context, p pull, t *ticket.Ticket) (changed bool, err error) {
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
	case t.State != ticket.Landing || len(t.Waiting) > 0 || !p.carries(t.Summary) || now.Head != p.Receipt.Tip():
		return false, nil
	}
	picker := r.picks.on(r.mirror, r.live.Dir)
	against, err := picker.against(ctx, r.target.Tip, t)
	if err != nil {
		return false, err
	}
	_, conflicts, err := picker.merge(ctx, against, t.Commit)
	if len(conflicts) == 0 {
		return false, err
	}
	return true, r.conflict(car{ticket: t.Summary, pick: pick{conflict: conflictsIn(conflicts), contested: conflicts}})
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
		c.Delete(r.pullPath(p.Ticket))
		// A commit that the forge made need not have the trailer.
		c.Put(fanned("merges", tip), p.Ticket)
		return amend(c, r.project, func(st *standing) error { return r.close(c, st, receipt) })
	})
}
