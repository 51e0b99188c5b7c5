package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	// Receipt describes what was last published. Its Base and Gate are those of the last pass.
	Receipt   *Receipt  `json:"receipt,omitempty"`
	Published time.Time `json:"published,omitzero"`
	// Withdrawn is the status that the forge shows in place of that pass, once it no longer holds.
	Withdrawn forge.Check `json:"withdrawn,omitempty"`
}

// PullBranchPrefix starts the name of a pull request's branch in the real repository.
const PullBranchPrefix = "gitrig/"

func pullsDir(project string) string { return "landing/pulls/" + project }

func (r *round) pullPath(id string) string { return pullsDir(r.project) + "/" + id + ".json" }

// carries reports whether the branch has the ticket's commit, and the rig has not begun to replace it.
func (p pull) carries(t ticket.Summary) bool {
	return p.Ticket == t.ID && p.Receipt != nil && p.Receipt.Reviewed == t.Commit && slices.Contains(p.Heads[max(0, len(p.Heads)-1):], p.Receipt.Tip())
}

// rooted reports whether the target still has the commit that the branch starts from. If it has been rewritten since,
// a merge of the branch would bring back what was dropped, and would not be the tree that was gated.
func (r *round) rooted(ctx context.Context, p pull) (bool, error) {
	start, err := r.mirror.Resolve(ctx, p.Receipt.Commits[0]+"^")
	if err != nil {
		return false, err
	}
	// A restored mirror may lack the branch.
	return r.targetHas(ctx, cmp.Or(start, p.Receipt.Base))
}

func (r *round) connect(ctx context.Context) (forge.Client, error) {
	if r.forge == nil {
		repo, err := tracker.RepoOf(r.live, r.project)
		if err != nil {
			return forge.Client{}, err
		}
		r.forge = new(tracker.Connect(ctx, r.live, repo))
		r.forge.Limits = &r.limits
	}
	return *r.forge, nil
}

// publish pushes a ticket that has passed the gate to a branch of its own, and opens or updates its pull request.
// Of one that is there already, only the status changes, unless the target has dropped its start.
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
	if r.pinned = (pin{}); p.carries(c.ticket) {
		if rooted, err := r.rooted(ctx, p); err != nil {
			return err
		} else if rooted {
			return r.renew(ctx, p, c, passed)
		}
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
	p.Receipt = new(r.receipt(c, passed))
	if err := r.vouch(ctx, &p); err != nil {
		return err
	}
	opened, err := client.Propose(ctx, forge.Proposal{Head: branch, Base: r.target.Branch, Title: text.Clip(text.Line(t.Title), 200), Body: r.describe(t, c, passed)})
	if err != nil {
		return err
	}
	return r.update(func(change *ledger.Change) error {
		p.Number, p.URL, p.Published = opened.Number, opened.URL, change.Now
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
