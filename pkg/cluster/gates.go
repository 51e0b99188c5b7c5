package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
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
	if err := door.Listen(ctx, p.Door, w.serve); err != nil {
		return "", err
	}
	if err := client.Submit(ctx, spec); err != nil {
		return "", err
	}
	verdict, err := w.await(ctx, client, p.Job)
	if cancel(); w.arrived.Swap(true) && !w.heard {
		<-w.ended // the log must not be written once Run has returned
	}
	return verdict, err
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
	job     landing.Job
	arrived atomic.Bool
	ended   chan Progress
	heard   bool // ended has been read
}

func (w *waiter) serve(conn *door.Conn, knock door.Knock) {
	if knock.Verb != GateVerb || w.arrived.Swap(true) {
		_ = conn.Answer(nil, fault.Refused.Errorf("a gate's job may only ask for its gate, once"))
		return
	}
	job := w.job
	err := conn.Answer(Gate{
		Project: job.Mirror.Name, Settings: job.Mirror.Project, Target: job.Target, Commit: job.Commit, Command: job.Command, Seat: job.Seat, Limit: job.Limit,
	}, nil)
	for err == nil {
		var progress Progress
		if err = conn.Receive(&progress); err == nil && progress.Output == nil {
			w.ended <- progress
			return
		}
		_, _ = job.Log.Write(progress.Output)
	}
	w.ended <- Progress{Error: "it was lost before the gate had ended"}
}

func (w *waiter) await(ctx context.Context, client nomad.Client, job string) (landing.Verdict, error) {
	var over error
	for began := time.Now(); ; {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case end := <-w.ended:
			if w.heard = true; end.Verdict == "" {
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
		} else if !w.arrived.Load() && time.Since(began) > arrivalPatience {
			return "", fmt.Errorf("no node began the gate in %s: see `nomad node status`", arrivalPatience)
		}
	}
}
