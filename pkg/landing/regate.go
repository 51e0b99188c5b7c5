package landing

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/forge"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// A pull request's pass holds for one tip of the target. When that moves, the pass is withdrawn and the merge is gated
// again. The branch is left alone, as a push would dismiss people's reviews and start the forge's own checks anew.

// gateCheck is the name under which the forge shows the gate's result.
const gateCheck = "gitrig/gate"

// doubt returns what the forge should show in place of the last pass, or "" while that holds.
func (r *round) doubt(p pull, t ticket.Summary) forge.Check {
	switch {
	case p.Receipt == nil:
	case t.State != ticket.Landing || !p.carries(t):
		return forge.Failed
	case p.Withdrawn != "" || r.movedFrom(p.Receipt.Base):
		return forge.Pending
	}
	return ""
}

func (r *round) movedFrom(commit string) bool { return r.fetched != nil && r.fetched.Tip != commit }

// vouch shows a new pass on the forge, unless the target has moved while the gate ran.
func (r *round) vouch(ctx context.Context, p *pull) error {
	if p.Withdrawn = ""; r.movedFrom(p.Receipt.Base) {
		p.Withdrawn = forge.Pending
	}
	return r.mark(ctx, *p)
}

// withdraw takes a pass back.
func (r *round) withdraw(ctx context.Context, p pull, doubt forge.Check) error {
	p.Withdrawn = doubt
	if err := r.mark(ctx, p); err != nil {
		return err
	}
	return r.keep(p)
}

// renew records that a published ticket has passed on a later tip of the target.
func (r *round) renew(ctx context.Context, p pull, c car, passed GateRun) error {
	receipt := r.receipt(c, passed)
	receipt.Commits = p.Receipt.Commits
	p.Receipt = &receipt
	r.renewals.add()
	if err := r.vouch(ctx, &p); err != nil {
		return err
	}
	return r.keep(p)
}

func (r *round) keep(p pull) error {
	return r.update(func(c *ledger.Change) error {
		c.Put(r.pullPath(p.Ticket), p)
		c.DropSlot(r.project)
		return nil
	})
}

// mark makes the forge show how the pull request stands with the gate.
func (r *round) mark(ctx context.Context, p pull) error {
	client, err := r.connect(ctx)
	if err != nil {
		return err
	}
	state, said := p.Withdrawn, "The target has moved, so the gate runs again"
	switch state {
	case "":
		state, said = forge.Passed, fmt.Sprintf("The gate %s, on top of %s", p.Receipt.Gate.Outcome(), git.Short(p.Receipt.Base))
	case forge.Failed:
		said = "This commit is no longer approved to land: see ticket " + p.Ticket
	}
	err = client.Mark(ctx, p.Receipt.Tip(), gateCheck, state, said)
	if fault.Is(err, fault.Refused) || fault.Is(err, fault.NotFound) {
		// Many tokens may open a pull request and not set a status. Its text has the first result too.
		r.report(fmt.Errorf("ticket %s gets no %s status: %w", p.Ticket, gateCheck, err))
		return nil
	}
	return err
}

// renewalsAnHour keeps a quick gate with many pull requests within GitHub's 500 writes an hour, as each costs two.
const renewalsAnHour = 200

// renewals holds when the pull requests of all projects have lately passed again.
type renewals struct {
	mu    sync.Mutex
	times []time.Time
}

func (r *renewals) add() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = append(r.times, clock.Now())
}

func (r *renewals) allowed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = slices.DeleteFunc(r.times, func(at time.Time) bool { return clock.Now().Sub(clock.Past(at)) > time.Hour })
	return len(r.times) < renewalsAnHour
}

// pin is the target on which one ticket's gate began.
type pin struct {
	ticket ticket.Summary
	target mirror.Target
}

// assembleProposal stacks the next ticket by itself. One that is being gated stays on the tip that it began on, or a
// target that moves faster than the gate runs would never get a pull request.
func (r *round) assembleProposal(ctx context.Context) (s stack, moved bool, err error) {
	candidates := r.queue
	if len(candidates) > 0 && unmoved(candidates[0], r.pinned.ticket) {
		if kept, err := r.mirror.Contains(ctx, r.target.Tip, r.pinned.target.Tip); err != nil {
			return s, false, err
		} else if kept {
			r.target, candidates = r.pinned.target, candidates[:1]
		}
	}
	if s, moved, err = r.assemble(ctx, candidates, 1); len(s.cars) > 0 {
		r.pinned = pin{s.cars[0].ticket, r.target}
	}
	return s, moved, err
}
