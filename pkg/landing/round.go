package landing

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/forge"
	"gitrig/pkg/gauges"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
	"gitrig/pkg/tracker"
)

// round is one look at a project and the one step that follows from it.
type round struct {
	*line
	view     ledger.View
	live     *rig.Rig
	queue    []ticket.Summary
	standing standing
	pulls    []pull
	hold     *ledger.Hold
	slot     ledger.Slot // empty unless another than the train took it
	stalled  bool        // the notice of lasting trouble stands

	mirror   mirror.Mirror
	target   mirror.Target
	forge    *forge.Client
	activity Activity
	// trouble is a wait that the operator should hear of if it lasts.
	trouble string
	// cutShort is set if the round ended on recording something, before it could tell whether trouble is over.
	cutShort bool
}

// Queue returns a project's approved tickets, by priority and then by age.
func Queue(v ledger.View, live *rig.Rig, project string) ([]ticket.Summary, error) {
	all, err := ledger.Collect(v.Tickets(ledger.Landing), 0)
	return slices.DeleteFunc(all, func(t ticket.Summary) bool { return !belongs(t, live, project) }), err
}

func belongs(t ticket.Summary, live *rig.Rig, project string) bool {
	return t.Project == project || t.Project == "" && len(live.Projects) == 1
}

func (r *round) run(ctx context.Context) (rest, error) {
	if len(r.queue) == 0 && len(r.standing.Pushes) == 0 && len(r.pulls) == 0 && r.standing.Red == nil && r.standing.Refusal == nil {
		r.picks, r.stackedOn, r.overtaken = picks{}, "", 0
		return idle, nil
	}
	var err error
	if r.mirror, err = mirror.Of(r.ledger.Home, r.live, r.project); err != nil {
		if len(r.queue) == 0 {
			return idle, nil //nolint:nilerr // The project is gone from the rig, and nothing waits for it.
		}
		return 0, err
	}
	// What a push did is recorded even under a hold, since it has happened.
	r.cutShort = true
	if settled, err := r.settlePushes(ctx); settled || err != nil {
		return goOn, err
	}
	next, err := r.followPulls(ctx)
	if next == goOn || err != nil {
		return goOn, err
	}
	r.cutShort = false
	wait, err := r.proceed(ctx)
	return min(wait, next), err
}

// proceed takes the next step towards a landing, if nothing holds the line.
func (r *round) proceed(ctx context.Context) (rest, error) {
	switch now := clock.Now(); {
	case r.hold != nil:
		return r.wait(idle, "%s", r.hold)
	case r.slot.HeldAt(now):
		return r.wait(r.slot.Deadline.Sub(now), "%s holds the landing slot, until it releases it or its deadline passes", r.slot.Holder)
	}
	if wait, refused, err := r.heedRefusal(); refused || err != nil {
		return wait, err
	}
	if len(r.queue) == 0 && r.standing.Red == nil {
		return idle, nil
	}
	if r.mirror.Project.Land == rig.LandByPullRequest {
		if _, err := tracker.RepoOf(r.live, r.project); err != nil {
			return 0, err
		}
	}
	if err := r.fetch(ctx); err != nil {
		return 0, err
	}
	if r.standing.Red != nil {
		return r.repair(ctx)
	}
	return r.advance(ctx)
}

func (r *round) wait(until rest, format string, args ...any) (rest, error) {
	r.activity.Waiting = fmt.Sprintf(format, args...)
	return until, nil
}

// poll is when a line that waits for the world outside looks at it again: ever later while nothing changes.
func (r *round) poll() rest {
	least := 30 * time.Second
	if r.mirror.IsLocal() {
		least = 2 * time.Second
	}
	return min(max(clock.Now().Sub(r.changed)/10, least), patience)
}

// remoteLimit ends a fetch or push that hangs.
const remoteLimit = 15 * time.Minute

// fetch makes r.target the real repository's tip.
func (r *round) fetch(ctx context.Context) error {
	if r.fetched == nil {
		ctx, cancel := context.WithTimeout(ctx, remoteLimit)
		defer cancel()
		target, err := r.mirror.Fetch(ctx)
		if err != nil {
			return err
		}
		if err := r.reportLost(ctx, target.Tip); err != nil {
			return err
		}
		r.fetched = &target
	}
	r.target = *r.fetched
	return nil
}

// advance takes the next step with the tickets at the head of the queue.
func (r *round) advance(ctx context.Context) (rest, error) {
	s, moved, err := r.nextStack(ctx)
	switch {
	case moved || err != nil:
		return goOn, err
	case len(s.cars) == 0:
		return r.poll(), nil
	}
	r.order = s.tickets(len(s.cars))
	if r.stackedOn != "" && r.stackedOn != r.target.Tip && r.mirror.Project.Land == rig.LandByPush {
		r.overtaken++
	}
	if r.stackedOn = r.target.Tip; r.overtaken >= 3 {
		r.trouble = fmt.Sprintf("others push to %s faster than the gate runs; agree on a quiet time, or set `land: pull-request`", r.target.Branch)
	}
	found, err := r.findings(s)
	if err != nil {
		return 0, err
	}
	next := plan(found, r.lanes())
	if position, err := r.likelyFlake(s, found); err != nil {
		return 0, err
	} else if position > 0 && next.action == runGates {
		next.positions = []int{position}
	}
	switch next.action {
	case runGates:
		return r.gate(ctx, s, next.positions)
	case landUpTo:
		return r.deliver(ctx, s, next.positions[0])
	case returnFirst:
		return goOn, r.blame(ctx, s)
	default:
		return goOn, r.declareRed(s)
	}
}

func (r *round) nextStack(ctx context.Context) (s stack, moved bool, err error) {
	switch {
	case r.mirror.Project.Land == rig.LandByPullRequest:
		return r.assembleProposal(ctx)
	case r.standing.Refusal != nil:
		return r.assemble(ctx, r.queue, 1)
	}
	return r.assemble(ctx, r.queue, r.standing.Recent.limit(r.mirror.Project.Batch))
}

// likelyFlake returns the position of a failure to run again before bisecting, or 0: the stack's only one, if the
// project's last was a flake. That costs one run when it is wrong, and saves a whole bisection when it is right.
func (r *round) likelyFlake(s stack, found []finding) (int, error) {
	position := 1 + slices.Index(found[1:], suspect)
	if position < 2 || !r.standing.Flaked.After(r.standing.Blamed) || slices.Contains(found, red) || slices.Contains(found[position+1:], suspect) {
		return 0, nil
	}
	h, err := r.history(s, position)
	if len(h.failuresSince(r.standing.Doubted)) != 1 {
		return 0, err
	}
	return position, nil
}

// lanes is how many gates may run at once: the one that is needed, and one more for each core that the foreman can spare.
func (r *round) lanes() int {
	running, lanes := int(r.gates.Load()), 1
	for !r.alone && lanes < min(r.mirror.Project.ParallelGates, runtime.NumCPU()-running) && gauges.MayGate(r.ledger.Home, r.live.Limits, running+lanes).Go() {
		lanes++
	}
	return lanes
}

func sendBack(c *ledger.Change, t *ticket.Ticket, cause ticket.Cause, why string, data map[string]string) {
	note := ticket.Note{By: c.Actor.Name, At: c.Now, Cause: cause, Text: strings.ToValidUTF8(text.Safe(why), "?")}
	t.Return(note)
	first, _, _ := strings.Cut(note.Text, "\n")
	data["cause"] = string(cause)
	c.SaveWith(t, journal.Entry{Kind: journal.TicketReturned, Text: mail.Heading(note) + ": " + first, Data: data})
}

// move changes a ticket, unless it has moved on since the round saw it.
func (r *round) move(seen ticket.Summary, change func(*ledger.Change, *ticket.Ticket) error) error {
	return r.update(func(c *ledger.Change) error {
		t, err := c.Ticket(seen.ID)
		if err != nil || !unmoved(t.Summary, seen) {
			return err
		}
		return change(c, t)
	})
}

// unmoved reports whether a ticket still waits to land under the approval that it was seen with.
func unmoved(now, seen ticket.Summary) bool {
	return now.State == ticket.Landing && now.Claim == seen.Claim && now.Commit == seen.Commit && len(now.Waiting) == 0
}
