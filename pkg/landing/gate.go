package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/clock"
	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// Runner is somewhere that gates run.
type Runner interface {
	// Run checks the job's commit out, with the project's set-up done, and runs the command there. When ctx ends, so does
	// all that it started. An error says nothing about the commit: the place was out of disk, say, or out of reach.
	Run(ctx context.Context, job Job) (Verdict, error)
}

// Job is one command to run on one commit of a mirror.
type Job struct {
	Mirror  mirror.Mirror
	Target  mirror.Target
	Commit  string
	Command string
	// Seat is the one whose confinement the job gets, and Cell is that confinement. Both are empty for none.
	Seat rig.Seat
	Cell *confine.Cell
	// Place names a checkout that may be kept for the next job with that name. No two such jobs run at once.
	Place string
	Log   io.Writer
	// Limit is judged where the command runs, so that no wait for a place to run it counts.
	Limit time.Duration
}

// withinLimit runs the job on this machine, and ends it at its limit.
func (job Job) withinLimit(ctx context.Context, run func(context.Context, Job) (Verdict, error)) (Verdict, error) {
	limited, cancel := context.WithTimeout(ctx, job.Limit)
	defer cancel()
	verdict, err := run(limited, job)
	if limited.Err() != nil && ctx.Err() == nil && verdict != Passed {
		return TimedOut, nil
	}
	return verdict, err
}

func (run GateRun) ended() time.Time {
	return run.Started.Add(time.Duration(run.Seconds * float64(time.Second)))
}

// Outcome says in words how the run ended.
func (run GateRun) Outcome() string {
	switch took := text.Age(run.ended().Sub(run.Started)); run.Verdict {
	case TimedOut:
		return "ran into its time limit of " + took
	case SetupFailed:
		return "could not start, as the checkout or the project's `setup` failed"
	case NoCommand:
		return "could not find or run a command"
	default:
		return fmt.Sprintf("%s in %s", run.Verdict, took)
	}
}

func (run GateRun) data(project string) map[string]string {
	return map[string]string{
		"project": project, "commit": run.Commit, "verdict": string(run.Verdict), "seconds": strconv.FormatFloat(run.Seconds, 'f', 3, 64),
		"log": run.Log, "environment": run.Environment, "tickets": strings.Join(run.Tickets, " "),
	}
}

// historyPath holds the runs that say the same about a commit as a new one would.
func (r *round) historyPath(s stack, position int) string {
	p := r.mirror.Project
	// A command that runs a script of the rig's own may change with any install.
	var version string
	if strings.Contains(p.Gate+p.Setup, "GITRIG_LIVE") {
		version = r.live.Dir
	}
	return fanned("results", digest(r.project, s.at(position).tree, p.Gate, p.Setup, p.GateEnv, s.site.key, version))
}

func (r *round) history(s stack, position int) (history, error) {
	h, _, err := ledger.Get[history](r.view, r.historyPath(s, position))
	for i, run := range h.Runs {
		h.Runs[i].Started = clock.Past(run.Started)
	}
	return h, err
}

// slotMargin is the time that the train allows itself with the slot, beyond the gate's own limit.
const slotMargin = remoteLimit + time.Minute

var errObsolete = errors.New("a ticket in it was withdrawn")

// gate runs the gate at the positions of the stack, side by side, and records each result as it comes.
func (r *round) gate(ctx context.Context, s stack, positions []int) (rest, error) {
	r.fetched = nil
	if admission := gauges.MayGate(r.ledger.Home, r.live.Limits, int(r.gates.Load())); !admission.Go() {
		why := "the gate is held back, as " + admission.Why()
		// Load ends with the gate that is running. Nothing of the rig's frees disk or memory.
		if admission.Cause != foreman.Load {
			r.trouble = why
		}
		return r.wait(rescan, "%s", why)
	}
	if err := RoomToWork(r.ledger.Home); err != nil {
		return 0, err
	}
	err := r.update(func(c *ledger.Change) error {
		_, err := c.TakeSlot(r.project, r.mirror.Project.GateTimeout+slotMargin)
		return err
	})
	if fault.Is(err, fault.NotYet) {
		return goOn, nil
	} else if err != nil {
		return 0, err
	}
	r.gates.Add(int32(len(positions)))
	defer r.gates.Add(-int32(len(positions)))
	for _, position := range positions {
		r.activity.Gates = append(r.activity.Gates, GateRun{
			Commit: s.at(position).commit, Tree: s.at(position).tree, Gate: r.mirror.Project.Gate, Started: clock.Now(),
			Log: newLogPath(r.ledger.Home.Logs("gates", r.project), s.at(position).commit), Environment: s.site.seat.Environment,
			Tickets: s.tickets(position), Crowded: len(positions) > 1,
		})
	}
	r.report(r.board.show(r.activity))
	runs := r.activity.Gates
	r.activity.Gates = nil

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group errgroup.Group
	for lane, run := range runs {
		group.Go(func() error {
			job := Job{
				Mirror: r.mirror, Target: r.target, Commit: run.Commit, Command: run.Gate, Seat: s.site.seat, Cell: s.site.cell,
				Place: fmt.Sprintf("%s-%d", s.site.key, lane),
			}
			if err := Execute(ctx, r.Runner, job, r.mirror.Project.GateTimeout, &run); err != nil {
				return err
			}
			return r.record(r.historyPath(s, positions[lane]), run)
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	for {
		select {
		case err := <-done:
			if errors.Is(context.Cause(ctx), errObsolete) {
				return goOn, nil
			}
			return goOn, err
		case <-r.hints:
			if r.withdrawn(s.cars[:slices.Min(positions)]) {
				cancel(errObsolete)
			}
		}
	}
}

// withdrawn reports whether one of the tickets can no longer land as it was stacked.
func (r *round) withdrawn(cars []car) bool {
	view, err := r.ledger.View()
	return err == nil && anyMoved(view, cars)
}

func anyMoved(view ledger.View, cars []car) bool {
	return slices.ContainsFunc(cars, func(c car) bool {
		t, err := view.Ticket(c.ticket.ID)
		return err != nil || !unmoved(t.Summary, c.ticket)
	})
}

// Execute runs a job within a time limit, keeping its output at run.Log, and fills in the run's verdict and duration.
// The output also goes to the job's own Log, if it has one.
func Execute(ctx context.Context, runner Runner, job Job, limit time.Duration, run *GateRun) error {
	log, err := createLog(run.Log)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(log, "gitrig: `%s` on %s\n", job.Command, job.Commit)
	if job.Log == nil {
		job.Log = log
	} else {
		job.Log = io.MultiWriter(log, job.Log)
	}
	job.Limit = limit
	began := time.Now()
	run.Verdict, err = runner.Run(ctx, job)
	run.Seconds = time.Since(began).Truncate(time.Millisecond).Seconds()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		_, _ = fmt.Fprintf(log, "\ngitrig: no verdict: %v\n", err)
	} else {
		_, _ = fmt.Fprintf(log, "\ngitrig: it %s\n", run.Outcome())
	}
	if err = errors.Join(err, log.Close()); err == nil && run.Verdict != Passed {
		err = ranOutOfRoom(run.Log)
	}
	return err
}

// record remembers a run and journals it. A pass that follows a failure is a flake, unless the target was red.
func (r *round) record(path string, run GateRun) error {
	return r.update(func(c *ledger.Change) error {
		h, _, err := ledger.Get[history](c.View, path)
		if err != nil {
			return err
		}
		failures := h.failuresSince(r.standing.Doubted)
		h.Runs = append(h.Runs[max(0, len(h.Runs)-keptRuns+1):], run)
		c.Put(path, h)
		subject := text.Count(len(run.Tickets), "ticket")
		if len(run.Tickets) == 0 {
			subject = r.target.Branch + " itself"
		}
		entry := journal.Entry{Kind: GateRan, Text: fmt.Sprintf("%s at %s %s", subject, git.Short(run.Commit), run.Outcome()), Data: run.data(r.project)}
		c.Log(entry)
		// The whole list in every ticket's entry would grow with the square of the batch.
		entry.Kind, entry.Data = TicketGated, run.data(r.project)
		delete(entry.Data, "tickets")
		for _, entry.Ticket = range run.Tickets {
			c.Log(entry)
		}
		if run.Verdict != Passed || len(failures) == 0 || r.standing.Red != nil {
			return nil
		}
		failed := failures[len(failures)-1]
		r.alone = r.alone || failed.Crowded
		c.Log(journal.Entry{Kind: GateFlaked, Text: fmt.Sprintf("the gate failed and then passed on the tree of %s; see %s", git.Short(run.Commit), failed.Log), Data: failed.data(r.project)})
		return amend(c, r.project, func(st *standing) error {
			st.Flakes, st.Flaked = st.Flakes+1, c.Now
			return nil
		})
	})
}
