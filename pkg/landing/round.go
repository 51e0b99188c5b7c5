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
	"gitrig/pkg/git"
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

// poll is how often a line that waits for the world outside looks at it.
func (r *round) poll() rest {
	if r.mirror.IsLocal() {
		return 2 * time.Second
	}
	return 30 * time.Second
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
		r.fetched = &target
	}
	r.target = *r.fetched
	return nil
}

// advance takes the next step with the tickets at the head of the queue.
func (r *round) advance(ctx context.Context) (rest, error) {
	limit := r.standing.Recent.limit(r.mirror.Project.Batch)
	if r.standing.Refusal != nil || r.mirror.Project.Land == rig.LandByPullRequest {
		limit = 1
	}
	s, moved, err := r.assemble(ctx, r.queue, limit)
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
		return goOn, r.blame(s)
	default:
		return goOn, r.declareRed(s)
	}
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

// trustedFor is how long before a ticket's failure a pass of the target still shows that the ticket is at fault.
// After that, a tool or a service that the gate needs may have broken.
const trustedFor = 15 * time.Minute

// findings judges the remembered runs of the target and of each prefix of the stack.
func (r *round) findings(s stack) ([]finding, error) {
	found := make([]finding, len(s.cars)+1)
	target, err := r.history(s, 0)
	if err != nil {
		return nil, err
	}
	found[0] = judge(target, r.standing.Doubted, time.Time{})
	for position := 1; position <= len(s.cars); position++ {
		h, err := r.history(s, position)
		if err != nil {
			return nil, err
		}
		// A ticket is returned only on a failure that followed both its approval and the target's last pass.
		after := clock.Past(s.cars[position-1].ticket.Entered)
		if passed := target.last().Started; found[0] == green && passed.After(after) {
			after = passed
		}
		found[position] = judge(h, r.standing.Doubted, after)
		if failures := h.failuresSince(r.standing.Doubted); position == 1 && found[0] == green && len(failures) > 0 {
			// A second ticket to fail since the target passed casts doubt on that pass as well. So does a failed
			// set-up, which mostly needs the network.
			passed, trust := target.last().ended(), trustedFor
			if failures[0].Verdict == SetupFailed {
				trust = 0
			}
			if failures[0].Started.Sub(passed) > trust || r.standing.Blamed.After(passed) {
				found[0] = untested
			}
		}
	}
	return found, nil
}

// judge forgets the failures from before doubted, and believes one only if it was repeated, alone, from after on.
func judge(h history, doubted, after time.Time) finding {
	last := h.last()
	switch failures := h.failuresSince(doubted); {
	case last.Verdict == Passed:
		return green
	case len(failures) == 0:
		return untested
	case len(failures) == 1 || last.Crowded || last.Started.Before(after):
		return suspect
	}
	return red
}

// quotedLines is how much of a failed gate's log goes to the builder with the ticket.
const quotedLines = 60

// blame returns the first ticket of the stack to its builder, with the log.
func (r *round) blame(s stack) error {
	h, err := r.history(s, 1)
	if err != nil {
		return err
	}
	run := h.last()
	why := fmt.Sprintf("`%s` %s on this ticket's work on top of %s at %s.", r.mirror.Project.Gate, run.Outcome(), r.target.Branch, git.Short(r.target.Tip))
	if r.standing.Red == nil {
		why += " Without the ticket it passes. If it passes on your branch too, your work clashes with what has landed since you began."
	}
	return r.move(s.cars[0].ticket, func(c *ledger.Change, t *ticket.Ticket) error {
		sendBack(c, t, ticket.RedGate, why+"\n"+QuoteLog(run.Log), run.data(r.project))
		return amend(c, r.project, func(st *standing) error {
			st.Recent, st.Blamed = st.Recent.with(returnedMark), c.Now
			return nil
		})
	})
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
