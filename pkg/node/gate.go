package node

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"gitrig/pkg/cluster"
	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/landing"
	"gitrig/pkg/mirror"
)

// runGate runs the job's gate for as long as someone waits for it.
func (n *Node) runGate(ctx context.Context) error {
	var gate cluster.Gate
	if err := n.call(ctx, cluster.GateVerb, nil, &gate); err != nil {
		return err
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	r := &reporter{Node: n, ctx: ctx, abandon: abandon}
	go r.keepInTouch()
	verdict, err := n.gate(ctx, gate, r)
	if err != nil {
		return r.send(cluster.Progress{Error: err.Error()})
	}
	return r.send(cluster.Progress{Verdict: verdict})
}

func (n *Node) gate(ctx context.Context, gate cluster.Gate, log io.Writer) (landing.Verdict, error) {
	landing.Sweep(n.home)
	if err := landing.RoomToWork(n.home); err != nil {
		return "", err
	}
	if _, err := n.refresh(ctx); err != nil {
		return "", err
	}
	live, err := n.live()
	if err != nil {
		return "", err
	}
	job := landing.Job{Target: gate.Target, Commit: gate.Commit, Command: gate.Command, Seat: gate.Seat, Place: "checkout", Log: log}
	if job.Mirror, err = mirror.Of(n.home, live, gate.Project); err != nil {
		return "", err
	}
	job.Mirror.Project = gate.Settings
	if err := n.fetch(ctx, job.Mirror.Repo, cluster.Source(gate.Project), gate.Commit+":refs/gitrig/gated"); err != nil {
		return "", err
	}
	if job.Cell, err = confine.For(n.home, live, gate.Seat); err == nil {
		err = job.Cell.Prepare(ctx, log)
	}
	run := landing.GateRun{Log: n.home.Logs("gate.log")}
	if err == nil {
		err = os.RemoveAll(run.Log)
	}
	if err == nil {
		err = landing.Execute(ctx, landing.Local{Home: n.home}, job, gate.Limit, &run)
	}
	return run.Verdict, err
}

const (
	reportEvery = time.Second
	// mostUnsent is the output at which a gate waits for it to be sent.
	mostUnsent = 1 << 20
)

// reporter sends what a gate writes to whoever waits for it, and abandons the gate once nobody does.
type reporter struct {
	*Node
	ctx     context.Context
	abandon context.CancelCauseFunc

	writing sync.Mutex
	unsent  []byte
	sending sync.Mutex
	sent    int
}

func (r *reporter) Write(p []byte) (int, error) {
	r.writing.Lock()
	r.unsent = append(r.unsent, p...)
	full := len(r.unsent) >= mostUnsent
	r.writing.Unlock()
	if full {
		return len(p), r.send(cluster.Progress{})
	}
	return len(p), nil
}

func (r *reporter) keepInTouch() {
	for r.ctx.Err() == nil {
		time.Sleep(reportEvery)
		_ = r.send(cluster.Progress{}) // which has abandoned the gate if it failed
	}
}

// send adds the unsent output, and tries until the rig has taken it or refused it.
func (r *reporter) send(progress cluster.Progress) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.sent++
	r.writing.Lock()
	progress.Number, progress.Output, r.unsent = r.sent, r.unsent, nil
	r.writing.Unlock()
	ctx, cancel := context.WithTimeout(r.ctx, cluster.SilencePatience)
	defer cancel()
	for ; ; time.Sleep(reportEvery) {
		err := r.call(ctx, cluster.ProgressVerb, progress, nil)
		if err == nil {
			return nil
		}
		if fault.Is(err, fault.Refused) || ctx.Err() != nil {
			r.abandon(err)
			return err
		}
	}
}
