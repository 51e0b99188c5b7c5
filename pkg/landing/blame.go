package landing

import (
	"context"
	"fmt"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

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
			// set-up, which mostly needs the network, or a command that has gone.
			passed, trust := target.last().ended(), trustedFor
			if failures[0].Verdict == SetupFailed || failures[0].Verdict == NoCommand {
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
func (r *round) blame(ctx context.Context, s stack) error {
	h, err := r.history(s, 1)
	if err != nil {
		return err
	}
	advice, err := r.rebaseAdvice(ctx, s.cars[0].ticket.ID)
	if err != nil {
		return err
	}
	run := h.last()
	why := fmt.Sprintf("`%s` %s on this ticket's work on top of %s at %s.", r.mirror.Project.Gate, run.Outcome(), r.target.Branch, git.Short(r.target.Tip))
	if r.standing.Red == nil {
		why += " Without the ticket it passes. If it passes on your branch too, your work clashes with what has landed since you began."
	}
	return r.move(s.cars[0].ticket, func(c *ledger.Change, t *ticket.Ticket) error {
		sendBack(c, t, ticket.RedGate, why+advice+"\n"+QuoteLog(run.Log), run.data(r.project))
		return amend(c, r.project, func(st *standing) error {
			st.Recent, st.Blamed = st.Recent.with(returnedMark), c.Now
			return nil
		})
	})
}
