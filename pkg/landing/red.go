package landing

import (
	"context"
	"fmt"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// RedTarget stands while the gate fails on the target itself.
type RedTarget struct {
	// Ticket asks for the repair.
	Ticket string    `json:"ticket"`
	Commit string    `json:"commit"`
	Log    string    `json:"log"`
	Since  time.Time `json:"since"`
	// Seat is the one in whose confinement the gate failed, if it was confined.
	Seat string `json:"seat,omitempty"`
}

// admits reports whether a ticket is tried while the target is red.
func (red *RedTarget) admits(t ticket.Summary) bool { return t.ID == red.Ticket || t.Priority == 0 }

// declareRed pauses the line and files the one ticket for its repair.
func (r *round) declareRed(s stack) error {
	h, err := r.history(s, 0)
	if err != nil {
		return err
	}
	run, gate, branch := h.last(), r.mirror.Project.Gate, r.target.Branch
	said := lastWords(run.Log)
	body := fmt.Sprintf("`%s` %s on %s at %s, twice and with no ticket on top of it. Nothing else lands until it passes.\n"+
		"Find the cause and fix it; do not weaken the tests. If the cause is not in the repository, ask the operator.\n\n%s",
		gate, run.Outcome(), branch, git.Short(r.target.Tip), QuoteLog(run.Log))
	return r.update(func(c *ledger.Change) error {
		repair, _, err := c.File(ticket.Draft{Title: "Repair " + branch + ": the gate fails on it", Body: body, Priority: 0, Project: r.project})
		if err != nil {
			return err
		}
		c.Log(journal.Entry{Kind: TargetRed, Text: fmt.Sprintf("%s at %s", branch, git.Short(r.target.Tip)), Data: run.data(r.project)})
		advice := fmt.Sprintf("Ticket %s asks for a repair. If `%s` or this machine is at fault, mend that and run `%s`.", repair.ID, gate, retryCommand(r.project))
		// No builder can install a program or mend gitrig.yaml, so no turn is spent on trying.
		if run.Verdict == NoCommand {
			advice = fmt.Sprintf("Install the program, with its directory on the PATH of `gitrig up`, or mend `gate` or `setup` in gitrig.yaml. Then run `%s`. "+
				"If the repository lacks a script, `gitrig ticket reopen %s` has a builder add it.", retryCommand(r.project), repair.ID)
			reason := "the gate " + run.Outcome() + ": " + said
			if err := repair.Park(ticket.ForRepair, reason); err != nil {
				return err
			}
			c.SaveWith(repair, journal.Entry{Kind: journal.TicketParked, Text: reason, Data: map[string]string{"kind": string(ticket.ForRepair)}})
		}
		c.Raise(notice.Notice{Cause: r.cause(NoticeRedTarget), Ticket: repair.ID, Text: fmt.Sprintf(
			"The gate of %s fails on %s itself (%s), so landing is paused. %s The log is %s.", r.project, branch, said, advice, run.Log)})
		return amend(c, r.project, func(st *standing) error {
			st.Red = &RedTarget{Ticket: repair.ID, Commit: r.target.Tip, Log: run.Log, Since: c.Now, Seat: s.site.seat.Name}
			return nil
		})
	})
}

// repair is the round of a line whose target is red. Only tickets of the highest priority are tried, each by itself.
func (r *round) repair(ctx context.Context) (rest, error) {
	paused := r.standing.Red
	r.activity.Waiting = fmt.Sprintf("the gate fails on %s itself (%s), until ticket %s or another of priority 0 repairs it", r.target.Branch, paused.Log, paused.Ticket)
	for _, t := range r.queue {
		if !paused.admits(t) {
			continue
		}
		s, moved, err := r.assemble(ctx, []ticket.Summary{t}, 1)
		if moved || err != nil {
			return goOn, err
		}
		if len(s.cars) == 0 {
			continue
		}
		h, err := r.history(s, 1)
		switch found := judge(h, r.standing.Doubted, clock.Past(t.Entered)); {
		case err != nil:
			return 0, err
		case found == green:
			return r.deliver(ctx, s, 1)
		case found != red:
			return r.gate(ctx, s, []int{1})
		case t.ID == paused.Ticket:
			return goOn, r.blame(ctx, s)
		}
	}
	return r.recheck(ctx)
}

// recheck gates a red target again when it or the gate has changed, and ever less often while tickets wait, since
// the cause may have been outside the repository.
func (r *round) recheck(ctx context.Context) (rest, error) {
	paused := r.standing.Red
	var s stack
	var err error
	if s.base, err = r.picks.on(r.mirror, r.live.Dir).point(ctx, r.target.Tip); err != nil {
		return 0, err
	}
	if s.site = (site{key: unconfined}); paused.Seat != "" {
		if s.site, err = (&sites{home: r.ledger.Home, live: r.live}).of(ctx, []string{paused.Seat}); err != nil {
			return 0, err
		}
	}
	h, err := r.history(s, 0)
	if err != nil {
		return 0, err
	}
	repair, err := r.view.Ticket(paused.Ticket)
	if err != nil {
		return 0, err
	}
	last := h.last()
	interval := min(max(last.Started.Sub(paused.Since), 5*time.Minute), time.Hour)
	switch found := judge(h, r.standing.Doubted, time.Time{}); {
	case found == green:
		return goOn, r.update(func(c *ledger.Change) error {
			return amend(c, r.project, func(st *standing) error { return r.endRed(c, st, "the gate passes on it again") })
		})
	case found == untested,
		repair.State.Ended() && last.Started.Before(clock.Past(repair.Entered)),
		len(r.queue) > 0 && clock.Now().Sub(last.ended()) > interval:
		return r.gate(ctx, s, []int{0})
	}
	if repair.State.Ended() || repair.State == ticket.Parked {
		r.activity.NeedsOperator = true
		return r.wait(r.poll(), "the gate fails on %s itself (%s; see %s), and ticket %s for its repair is %s: reopen that, push a repair, or mend the gate and run `%s`",
			r.target.Branch, lastWords(paused.Log), paused.Log, repair.ID, repair.State, retryCommand(r.project))
	}
	return r.poll(), nil
}

// endRed lets the line go on, and withdraws the repair ticket unless its work is ready for review.
func (r *round) endRed(c *ledger.Change, st *standing, why string) error {
	if st.Red == nil {
		return nil
	}
	repair, err := c.Ticket(st.Red.Ticket)
	if err != nil {
		return err
	}
	st.Red, st.Doubted = nil, c.Now
	c.Clear(r.cause(NoticeRedTarget))
	c.Log(journal.Entry{Kind: TargetGreen, Text: r.target.Branch + ": " + why, Data: map[string]string{"project": r.project}})
	if repair.State.Ended() || repair.State == ticket.Review || repair.State == ticket.Landing {
		return nil
	}
	reason := "no longer needed: " + why
	if err := repair.Close(ticket.Actor{Name: c.Actor.Name}, reason); err != nil {
		return err
	}
	c.Save(repair, journal.TicketClosed, reason)
	return nil
}

// Retry makes a project's train forget its failures and try again at once. Only the operator may.
type Retry struct{ Project string }

// Apply leaves the passes remembered.
func (r Retry) Apply(c *ledger.Change) (ledger.Reply, error) {
	live, err := c.Live()
	if err != nil {
		return ledger.Reply{}, err
	}
	project, _, err := live.Project(r.Project)
	if err == nil {
		err = operatorOnly(c, "make landing try again")
	}
	if err != nil {
		return ledger.Reply{}, err
	}
	c.Log(journal.Entry{Kind: RetryAsked, Text: project, Data: map[string]string{"project": project}})
	c.Clear(notice.Cause{Kind: NoticeRefused, Subject: project})
	return ledger.Reply{ID: project, Text: "landing in " + project + " tries again"}, amend(c, project, func(st *standing) error {
		st.Doubted, st.Refusal = c.Now, nil
		return nil
	})
}
