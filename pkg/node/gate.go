package node

import (
	"context"
	"io"
	"os"

	"gitrig/pkg/cluster"
	"gitrig/pkg/confine"
	"gitrig/pkg/door"
	"gitrig/pkg/landing"
	"gitrig/pkg/mirror"
)

// runGate runs the job's gate for as long as someone waits for it.
func (n *Node) runGate(ctx context.Context) error {
	var gate cluster.Gate
	conn, err := n.open(ctx, cluster.GateVerb, nil, &gate)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	verdict, err := n.gate(ctx, gate, output{conn})
	if err != nil {
		return conn.Send(cluster.Progress{Error: err.Error()})
	}
	return conn.Send(cluster.Progress{Verdict: verdict})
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

// output sends what a gate writes to whoever waits for it.
type output struct{ conn *door.Conn }

func (o output) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), o.conn.Send(cluster.Progress{Output: p})
}
