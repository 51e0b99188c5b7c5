package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/landing"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
)

// Runner runs each gate or suite as a batch job if LIVE says so, and otherwise on this machine. Only a node's own word
// is a verdict: whatever else ends a job is an error, which says nothing about the commit.
type Runner struct{ Home home.Rig }

const (
	// arrivalPatience is how long a placed job may take to ask for its gate.
	arrivalPatience = 3 * time.Minute
	// reportPatience is how long past the gate's own limit a node may take to fetch the code and to report.
	reportPatience = 15 * time.Minute
)

// Run implements landing.Runner.
func (r Runner) Run(ctx context.Context, job landing.Job) (landing.Verdict, error) {
	live, err := rig.Load(r.Home.Live())
	if err != nil {
		return "", err
	}
	if !live.Nomad.Gates {
		return landing.Local{Home: r.Home}.Run(ctx, job)
	}
	client, err := nomad.New(live.Nomad.Address)
	if err = errors.Join(err, supported(job.Mirror)); err != nil {
		return "", err
	}
	p, spec, err := r.enrol(live.Nomad, job)
	if err != nil {
		return "", err
	}
	defer func() {
		if err := p.withdraw(context.WithoutCancel(ctx), r.Home); err != nil {
			p.Owner = proc.ID{} // which leaves it to Sweep
			_ = p.store(r.Home)
		}
	}()
	ctx, cancel := context.WithTimeoutCause(ctx, job.Limit+reportPatience, errors.New("the gate's node never reported"))
	defer cancel()
	w := &waiter{job: job, ended: make(chan Progress, 1)}
	defer w.close()
	if err := door.Listen(ctx, p.Door, w.serve); err != nil {
		return "", err
	}
	if err := client.Submit(ctx, spec); err != nil {
		return "", err
	}
	return w.await(ctx, client, p.Job)
}

func (r Runner) enrol(settings rig.Nomad, job landing.Job) (p pass, spec nomad.Job, err error) {
	own, err := ownIdentity(r.Home)
	if err != nil {
		return p, spec, err
	}
	p = pass{Nomad: settings, Project: job.Mirror.Name, Owner: proc.Of(os.Getpid())}
	if p.Identity, err = door.NewIdentity(); err != nil {
		return p, spec, err
	}
	unique := p.Identity.Fingerprint()[:12]
	p.Job, p.Door = label(r.Home, own, "gate "+unique), r.Home.Private("cluster", unique+".sock")
	if spec, err = p.job(r.Home, own, label(r.Home, own, "gate "+p.Project+" "+job.Place)); err == nil {
		err = p.store(r.Home)
	}
	return p, spec, err
}

// waiter hands one gate to the node that asks for it, and takes its output and its verdict.
type waiter struct {
	job   landing.Job
	ended chan Progress

	mu     sync.Mutex
	heard  time.Time // zero until the node has asked for the gate
	taken  int       // the number of the last Progress
	closed bool      // the job's log may no longer be written
}

func (w *waiter) serve(conn *door.Conn, knock door.Knock) { _ = conn.Answer(w.answer(knock)) }

func (w *waiter) answer(knock door.Knock) (any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	job, begun := w.job, !w.heard.IsZero()
	switch {
	case w.closed:
		return nil, errNobodyWaits()
	case knock.Verb == GateVerb && !begun:
		w.heard = time.Now()
		return Gate{Project: job.Mirror.Name, Settings: job.Mirror.Project, Target: job.Target, Commit: job.Commit, Command: job.Command, Seat: job.Seat, Limit: job.Limit}, nil
	case knock.Verb != ProgressVerb || !begun:
		return nil, fault.Refused.Errorf("a gate's job may only ask for its gate, once, and then report on it")
	}
	return door.Decode(knock, func(progress Progress) (any, error) {
		if w.heard = time.Now(); progress.Number <= w.taken {
			return nil, nil
		}
		w.taken = progress.Number
		_, _ = job.Log.Write(progress.Output)
		if w.closed = progress.Verdict != "" || progress.Error != ""; w.closed {
			w.ended <- progress
		}
		return nil, nil
	})
}

func errNobodyWaits() error { return fault.Refused.Errorf("nobody waits for this gate any more") }

func (w *waiter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
}

// overdue says why the node is no longer worth waiting for, if it is not.
func (w *waiter) overdue(submitted time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.heard.IsZero() && time.Since(submitted) > arrivalPatience:
		return fmt.Errorf("no node began it in %s: see `nomad node status`", arrivalPatience)
	case !w.heard.IsZero() && time.Since(w.heard) > SilencePatience:
		return fmt.Errorf("its node has been silent for %s", SilencePatience)
	}
	return nil
}

func (w *waiter) await(ctx context.Context, client nomad.Client, job string) (landing.Verdict, error) {
	var over error
	for submitted := time.Now(); ; {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case end := <-w.ended:
			if end.Verdict == "" {
				return "", fmt.Errorf("the gate's node gave no verdict: %s", end.Error)
			}
			return end.Verdict, nil
		case <-time.After(time.Second):
		}
		// A verdict that was on its way as the job ended has had a second to arrive.
		if over != nil {
			return "", fmt.Errorf("the gate has no verdict, as %w", over)
		}
		// While Nomad's servers are away, a gate that has begun runs on.
		if a, _ := client.Current(ctx, job); a.Over {
			over = client.Obituary(ctx, a)
		} else {
			over = w.overdue(submitted)
		}
	}
}
