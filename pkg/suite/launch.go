package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/cluster"
	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/host"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
	"gitrig/pkg/watch"
)

// The calls by which a confined seat launches and cancels runs.
const (
	LaunchVerb = "suite-launch"
	CancelVerb = "suite-cancel"
)

// Command is the hidden command that a run's pane executes, with the run's number.
const Command = "run-suite"

// paneName has no hyphen, so no seat can have it.
const paneName = "suite"

// timeLimit ends a run that hangs, which would otherwise keep the lock for ever.
const timeLimit = 12 * time.Hour

// Request asks for a run on a ticket's branch, or with no ticket on the project's target.
type Request struct {
	Suite   string `json:"suite"`
	Project string `json:"project,omitempty"`
	Ticket  string `json:"ticket,omitempty"`
}

// Launch starts a run and returns at once.
func Launch(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, request Request) (run Run, err error) {
	if door.Confined() {
		err = door.Call(ctx, door.Own(), LaunchVerb, request, &run)
		return run, err
	}
	if run, err = plan(ctx, l, actor, request); err != nil {
		return run, err
	}
	if err := control.PinIfNew(l.Home); err != nil {
		return run, err
	}
	if err := l.Update(actor, func(c *ledger.Change) error { return take(c, l, &run) }); err != nil {
		return run, err
	}
	pane, failure := open(ctx, l, run)
	return run, errors.Join(failure, l.Update(ledger.System, func(c *ledger.Change) error {
		if failure != nil {
			return finish(c, run.ID, Lost, failure.Error())
		}
		now, err := stored(c.View, run.ID)
		if now.Result == Running {
			now.Process = proc.Of(pane.PID)
			c.Put(runPath(run.ID), now)
		}
		return err
	}))
}

func plan(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, request Request) (Run, error) {
	run := Run{Suite: request.Suite, By: actor.Name, Result: Running, Process: proc.Of(os.Getpid()), Writers: []string{actor.Name}}
	live, err := l.Live()
	if err != nil {
		return run, err
	}
	if live.Nomad.Gates && seat.Supervision(l.Home).PID == 0 {
		return run, fault.NotYet.Errorf("suites run on Nomad, whose nodes get the code from the tick: start it with `gitrig up`")
	}
	view, err := l.View()
	if err != nil {
		return run, err
	}
	var branch string
	if request.Ticket != "" {
		t, err := view.Ticket(request.Ticket)
		if err != nil {
			return run, err
		}
		request.Project, run.Ticket, run.Writers, branch = t.Project, t.ID, append(run.Writers, t.Writers...), t.Branch()
	}
	m, err := mirror.Of(l.Home, live, request.Project)
	if err != nil {
		return run, err
	}
	if run.Project = m.Name; m.Project.Suites[run.Suite] == "" {
		return run, fault.NotFound.Errorf("project %s has no suite %q (it has: %s): add it under `suites` in gitrig.yaml",
			m.Name, run.Suite, cmp.Or(strings.Join(slices.Sorted(maps.Keys(m.Project.Suites)), ", "), "none"))
	}
	target, err := m.Fetch(ctx)
	if run.Commit = target.Tip; err != nil || branch == "" {
		return run, err
	}
	if run.Commit, err = m.Resolve(ctx, "refs/heads/"+branch); err == nil && run.Commit == "" {
		err = fault.Refused.Errorf("ticket %s has no pushed branch: push it first, or use --target", run.Ticket)
	}
	return run, err
}

// take takes the run lock and numbers the run.
func take(c *ledger.Change, l *ledger.Ledger, run *Run) error {
	if err := Reap(c); err != nil {
		return err
	}
	last, err := latest(c.View)
	if err != nil {
		return err
	}
	if last.Result == Running {
		return fault.NotYet.Errorf("the %s, for %s, has the run lock: wait for it, or end it with `gitrig e2e cancel %d`", last, last.By, last.ID)
	}
	if hold, err := c.Held(); err != nil {
		return err
	} else if hold != nil && c.Actor.IsSeat() {
		return fault.NotYet.Errorf("no suite starts while %s", hold)
	}
	run.ID, run.Started = last.ID+1, c.Now
	run.Log = l.Home.Logs("suites", fmt.Sprintf("%d-%s.log", run.ID, run.Suite))
	c.Put(latestPath, run.ID)
	c.Put(runPath(run.ID), run)
	c.Log(journal.Entry{Kind: Started, Ticket: run.Ticket, Text: run.String()})
	return nil
}

func open(ctx context.Context, l *ledger.Ledger, run Run) (host.Pane, error) {
	panes, err := seat.HostOf(l.Home)
	if err != nil {
		return host.Pane{}, err
	}
	old, err := panes.List(ctx)
	for _, pane := range old {
		if pane.Name == paneName && pane.Dead {
			err = errors.Join(err, panes.Remove(ctx, pane.ID))
		}
	}
	if err != nil {
		return host.Pane{}, err
	}
	// The pane's own process is the rig's, and hands the suite only what a gate gets. It carries no seat's mark.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GITRIG_SEAT=") || strings.HasPrefix(entry, "TMUX") || proc.IsMark(entry)
	})
	env = append(env, "GITRIG_HOME="+filepath.Dir(l.Home.Dir), "GITRIG_RIG="+l.Home.Name)
	return panes.Start(ctx, host.Spec{Name: paneName, Dir: l.Home.Dir, Command: []string{l.Home.Binary(), Command, strconv.Itoa(run.ID)}, Env: env})
}

// Execute is the pane's work: it runs the suite until it ends or ctx does, and records the result.
func Execute(ctx context.Context, l *ledger.Ledger, id int, screen io.Writer) error {
	view, err := l.View()
	if err != nil {
		return err
	}
	run, err := stored(view, id)
	if err != nil {
		return err
	}
	outcome := landing.GateRun{Log: run.Log}
	live, err := l.Live()
	if err == nil {
		err = execute(ctx, l, live, run, screen, &outcome)
	}
	result, detail := Failed, "it "+outcome.Outcome()
	switch {
	case ctx.Err() != nil:
		result, detail = Cancelled, "it was stopped"
	case err != nil:
		result, detail = Lost, err.Error()
	case outcome.Verdict == landing.Passed:
		result = Passed
	}
	return l.Update(ledger.System, func(c *ledger.Change) error { return finish(c, id, result, detail) })
}

func execute(ctx context.Context, l *ledger.Ledger, live *rig.Rig, run Run, screen io.Writer, outcome *landing.GateRun) error {
	m, err := mirror.Of(l.Home, live, run.Project)
	if err != nil {
		return err
	}
	target, err := m.Target(ctx)
	if err != nil {
		return err
	}
	job := landing.Job{Mirror: m, Target: target, Commit: run.Commit, Command: m.Project.Suites[run.Suite], Log: screen}
	if job, err = job.ConfinedAs(ctx, l.Home, live, run.Writers, paneName); err != nil {
		return err
	}
	return landing.Execute(ctx, cluster.Runner{Home: l.Home}, job, timeLimit, outcome)
}

// Cancel ends a run, with all that it started. A seat may cancel only its own.
func Cancel(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, id string) (run Run, err error) {
	if door.Confined() {
		err = door.Call(ctx, door.Own(), CancelVerb, id, &run)
		return run, err
	}
	view, err := l.View()
	if err == nil {
		run, err = Find(view, id)
	}
	switch {
	case err != nil || run.Result != Running:
		return run, err
	case actor.IsSeat() && actor.Name != run.By:
		return run, fault.Refused.Errorf("%s launched the %s, and only it or the operator may cancel it", run.By, run)
	}
	if err := l.Update(actor, func(c *ledger.Change) error { return finish(c, run.ID, Cancelled, "by "+actor.Name) }); err != nil {
		return run, err
	}
	// The pane is asked for, since the recorded process is at first the launcher's.
	panes, err := seat.HostOf(l.Home)
	if err != nil {
		return run, err
	}
	all, err := panes.List(ctx)
	for _, pane := range all {
		if pane.Name == paneName && !pane.Dead {
			proc.Family{Roots: []proc.ID{proc.Of(pane.PID)}}.End(2 * proc.Grace)
		}
	}
	landing.Sweep(l.Home)
	run.Result = Cancelled
	return run, err
}

// Follow copies a run's log to out as it grows, and returns the run once it has ended.
func Follow(ctx context.Context, l *ledger.Ledger, id string, out io.Writer) (run Run, err error) {
	var shown int64
	err = watch.Until(ctx, l, 0, func(view ledger.View) (bool, error) {
		if run, err = Find(view, id); err != nil {
			return false, err
		}
		id = strconv.Itoa(run.ID)
		if log, err := os.Open(run.Log); err == nil {
			defer log.Close()
			n, err := io.Copy(out, io.NewSectionReader(log, shown, math.MaxInt64-shown))
			if shown += n; err != nil {
				return false, err
			}
		}
		return run.Result != Running, nil
	})
	return run, err
}

// OwnWork returns the ticket that a seat is on, if any, once the mirror has what the seat has committed to it.
func OwnWork(ctx context.Context, l *ledger.Ledger, actor ledger.Actor) (string, error) {
	view, err := l.View()
	if err != nil || !actor.IsSeat() {
		return "", err
	}
	held, err := seat.Holdings(view)
	t, holds := seat.Current(held[actor.Name])
	switch {
	case !holds || seat.ClaimOf(l.Home, actor.Name, t.Project).Ticket != t.ID || t.State == ticket.Review && t.Commit == "":
		return "", err
	case t.State == ticket.Building:
		_, err = seat.PushWork(ctx, l, actor, t, "", "HEAD")
	}
	return t.ID, err
}
