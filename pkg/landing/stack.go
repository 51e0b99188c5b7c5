package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// stack is tickets put one on another on the target's tip, all to be gated at one site.
type stack struct {
	base point
	site site
	cars []car
}

// car is one ticket in a stack.
type car struct {
	ticket   ticket.Summary
	reviewer string
	pick
}

// at returns the commit that holds the first so many tickets.
func (s stack) at(position int) point {
	if position == 0 {
		return s.base
	}
	return s.cars[position-1].tip
}

func (s stack) tickets(position int) []string {
	ids := make([]string, position)
	for i := range ids {
		ids[i] = s.cars[i].ticket.ID
	}
	return ids
}

// assemble stacks up to limit of the candidates. One that cannot go on the target at all is moved out of the queue,
// and then the round is over. One that only cannot go with the others waits for the next stack.
func (r *round) assemble(ctx context.Context, candidates []ticket.Summary, limit int) (s stack, moved bool, err error) {
	picker := r.picks.on(r.mirror, r.live.Dir)
	if s.base, err = picker.point(ctx, r.target.Tip); err != nil {
		return s, false, err
	}
	way, err := r.inspectWay(ctx)
	if err != nil {
		return s, false, err
	}
	sites := sites{home: r.ledger.Home, live: r.live}
	// Trouble with one ticket is the line's only when no other can go.
	var trouble error
	setAside := func(id string, err error) {
		trouble, r.activity.Waits[id] = cmp.Or(trouble, err), text.Line(err.Error())
	}
	// Tickets that the operator's uncommitted work keeps out are gated when no others wait, to be ready for their turn.
	for _, obstructed := range []bool{false, true} {
		for _, summary := range candidates {
			if len(s.cars) == limit {
				break
			}
			t, err := r.view.Ticket(summary.ID)
			if err != nil {
				return s, false, err
			}
			if len(t.Waiting) > 0 {
				r.activity.Waits[t.ID] = "it comes after " + strings.Join(t.Waiting, ", ")
				continue
			}
			where, err := sites.of(ctx, t.Writers)
			if err != nil {
				setAside(t.ID, fmt.Errorf("the gate of ticket %s cannot be confined as its builder was: %w", t.ID, err))
				continue
			}
			if len(s.cars) > 0 && where.key != s.site.key {
				continue
			}
			next, fits, left, err := r.couple(ctx, picker, s, t)
			if moved = moved || left; err != nil {
				if left || ctx.Err() != nil || errors.Is(err, errSigning) {
					return s, moved, err
				}
				setAside(t.ID, err)
			}
			if !fits {
				continue
			}
			if obstacle := r.obstacle(way, next.changes); obstacle != "" && !obstructed {
				r.activity.Waits[t.ID] = obstacle
				continue
			}
			s.site, s.cars = where, append(s.cars, next)
		}
		if len(s.cars) > 0 || moved {
			return s, moved, nil
		}
	}
	return s, false, trouble
}

// couple puts a ticket on top of the stack if it fits there, and reports if it left the queue instead.
func (r *round) couple(ctx context.Context, picker *picks, s stack, t *ticket.Ticket) (next car, fits, left bool, err error) {
	if t.Approval == nil || t.Approval.Commit != t.Commit {
		return next, false, true, r.park(t.Summary, ticket.ForRepair, "its approval is not for its commit; have it submitted and reviewed again")
	}
	next = car{ticket: t.Summary, reviewer: t.Approval.By}
	if next.pick, err = picker.apply(ctx, s.at(len(s.cars)), t); err != nil {
		return next, false, false, err
	}
	if fits = len(next.commits) > 0; !fits && len(s.cars) > 0 {
		if next.pick, err = picker.apply(ctx, s.base, t); err != nil || len(next.commits) > 0 {
			return next, false, false, err
		}
	}
	switch {
	case next.conflict != "":
		return next, false, true, r.conflict(ctx, next)
	case !fits:
		return next, false, true, r.move(t.Summary, func(c *ledger.Change, t *ticket.Ticket) error {
			t.Land(s.base.commit)
			c.SaveWith(t, journal.Entry{Kind: journal.TicketLanded, Text: fmt.Sprintf("%s already has its whole change, at %s", r.target.Branch, git.Short(t.Commit)),
				Data: map[string]string{"project": r.project, "commit": t.Commit}})
			return r.afterLanding(c, t)
		})
	}
	guarded := slices.DeleteFunc(slices.Clone(next.paths), func(path string) bool { return !r.mirror.Project.NeedsApproval(path) })
	if len(guarded) == 0 {
		return next, true, false, nil
	}
	if approved, err := operatorApproved(r.view, t); approved || err != nil {
		return next, approved, false, err
	}
	return next, false, true, r.move(t.Summary, func(c *ledger.Change, t *ticket.Ticket) error { return askApproval(c, t, guarded) })
}

// keptContested keeps a ticket's row in the index short.
const keptContested = 20

func (r *round) conflict(ctx context.Context, failed car) error {
	advice, err := r.rebaseAdvice(ctx, failed.ticket.ID)
	if err != nil {
		return err
	}
	return r.move(failed.ticket, func(c *ledger.Change, t *ticket.Ticket) error {
		why := fmt.Sprintf("On %s at %s, %s", r.target.Branch, git.Short(r.target.Tip), failed.conflict+advice)
		t.Contested = failed.contested[:min(len(failed.contested), keptContested)]
		sendBack(c, t, ticket.Conflict, why, map[string]string{"project": r.project, "commit": t.Commit})
		return nil
	})
}

func (r *round) park(seen ticket.Summary, kind ticket.ParkingKind, reason string) error {
	return r.move(seen, func(c *ledger.Change, t *ticket.Ticket) error { return c.Park(t, kind, reason) })
}
