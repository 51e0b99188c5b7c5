// Package landing is the merge train. For each project it stacks the approved tickets on the target's tip, gates the
// top of the stack, and moves the target to a commit that passed. On a failure it bisects the stack.
//
// The train keeps nothing in memory that it cannot lose: each round reads STATE and the target anew, and takes the one
// step that the remembered gate results call for.
package landing

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/foreman"
	"gitrig/pkg/forge"
	"gitrig/pkg/ledger"
	"gitrig/pkg/tracker"
)

// Options is what the train needs of the process that runs it. The zero value works.
type Options struct {
	// Runner runs the gates. The default runs them on this machine.
	Runner Runner
	Log    *slog.Logger
}

// train is what the lines of all projects share.
type train struct {
	Options
	ledger *ledger.Ledger
	gates  atomic.Int32 // running now
	landed atomic.Bool  // since the mirrors were last tidied
	// Projects may share a token, and so its allowance at a forge.
	limits   forge.Limits
	renewals renewals
}

// hints tells one goroutine that STATE or LIVE may have changed.
type hints chan struct{}

// rescan is how often STATE and LIVE are read without a hint that they changed.
const rescan = 5 * time.Second

// Run lands the approved tickets of every project until ctx ends, and returns once its gates have ended.
// Only one may run for a rig.
func Run(ctx context.Context, l *ledger.Ledger, opts Options) {
	t := &train{Options: opts, ledger: l}
	if t.Runner == nil {
		t.Runner = Local{Home: l.Home}
	}
	if t.Log == nil {
		t.Log = slog.Default()
	}
	Sweep(l.Home)
	if err := offerTurns(l.Home); err != nil {
		t.Log.Warn("seats will run their gates without taking turns", "error", err)
	}
	changes, err := l.Store.Watch(ctx)
	if err != nil {
		t.Log.Warn("STATE cannot be watched, so landing notices changes late", "error", err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	var listeners []hints
	start := func(work func(hints)) {
		listener := make(hints, 1)
		listeners = append(listeners, listener)
		running.Go(func() { work(listener) })
	}
	start(func(h hints) { t.chore(ctx, h, waveWatch{ledger: l, awaited: map[string]string{}}.look) })
	start(func(h hints) { t.chore(ctx, h, func() error { return tracker.Answer(ctx, l, &t.limits) }) })
	start(func(h hints) { t.chore(ctx, h, t.tidier(ctx)) })
	started := map[string]bool{}
	timer := time.NewTicker(rescan)
	defer timer.Stop()
	for {
		// Files that do not load are the tick's to report. The lines that run report them for their own tickets.
		if live, err := l.Live(); err == nil {
			for project := range live.Projects {
				if !started[project] {
					started[project] = true
					start(func(h hints) {
						ln := line{train: t, project: project, hints: h, board: board{home: l.Home, project: project}, sightings: map[string]*sighting{}}
						ln.run(ctx)
					})
				}
			}
		}
		for _, listener := range listeners {
			select {
			case listener <- struct{}{}:
			default:
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changes:
		case <-timer.C:
		}
	}
}

// chore does something that follows from landings on each hint, and ever less often while it fails.
func (t *train) chore(ctx context.Context, h hints, do func() error) {
	var failures int
	var retry pause
	for {
		select {
		case <-ctx.Done():
			return
		case <-h:
		}
		if retry.left() > 0 {
			continue
		}
		if err := do(); err == nil {
			failures = 0
		} else if failures++; ctx.Err() == nil {
			t.Log.Warn("after landing", "error", err)
			retry = pause{clock.Now(), backOff(failures)}
		}
	}
}

// backOff is the wait after so many failures in a row.
func backOff(failures int) time.Duration { return foreman.Backoff(failures, time.Second, time.Minute) }
