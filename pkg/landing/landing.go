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
	"time"

	"gitrig/pkg/ledger"
)

// Options is what the train needs of the process that runs it. The zero value works.
type Options struct {
	// Runner runs the gates. The default runs them on this machine.
	Runner Runner
	// Spare returns how many gates the host has room for beside the one that is needed. The default is none.
	Spare func() int
	Log   *slog.Logger
}

// rescan is how often STATE and LIVE are read without a hint that they changed.
const rescan = 5 * time.Second

// Run lands the approved tickets of every project until ctx ends, and returns once its gates have ended.
// Only one may run for a rig.
func Run(ctx context.Context, l *ledger.Ledger, opts Options) error {
	if opts.Runner == nil {
		opts.Runner = Local{Home: l.Home}
	}
	if opts.Spare == nil {
		opts.Spare = func() int { return 0 }
	}
	if opts.Log == nil {
		opts.Log = slog.Default()
	}
	Sweep(l.Home)
	changes, err := l.Store.Watch(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	lines := map[string]*line{}
	timer := time.NewTicker(rescan)
	defer timer.Stop()
	for {
		// Files that do not load are the tick's to report. The lines that run report them for their own tickets.
		if live, err := l.Live(); err == nil {
			for project := range live.Projects {
				if lines[project] == nil {
					ln := newLine(l, project, opts)
					lines[project] = ln
					running.Go(func() { ln.run(ctx) })
				}
			}
		}
		for _, ln := range lines {
			ln.hint()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changes:
		case <-timer.C:
		}
	}
}
