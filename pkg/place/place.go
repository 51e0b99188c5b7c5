// Package place is where a seat's clones and pane are: on this machine, or on a node that does the same things there.
package place

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"gitrig/pkg/confine"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// Place does for the tick all that needs a seat's files or processes.
type Place interface {
	// Panes is the host on which to start the berth's Spec.
	Panes() host.Host
	// Ready checks the agent, prepares the environment and makes the clones. It prefers to start in the given project.
	Ready(ctx context.Context, live *rig.Rig, row rig.Seat, project string, mark proc.Mark) (Berth, error)
	// Prepare makes the clone ready for a ticket.
	Prepare(ctx context.Context, live *rig.Rig, row rig.Seat, t *ticket.Ticket, target mirror.Target) (seat.Prepared, error)
	// End ends every process of a launch, and leaves its pane.
	End(ctx context.Context, launch seat.Launch, grace time.Duration) error
}

// Berth is a place that is ready for a launch.
type Berth struct {
	Project string
	Spec    host.Spec
	Node    seat.Node
	// Version is that of the seat's agent there.
	Version string
}

// Local is this machine.
type Local struct {
	Home home.Rig
	Host host.Host
	// Deposit is set on a node, whose mirrors are only copies.
	Deposit seat.Deposit
}

// Panes implements Place.
func (l Local) Panes() host.Host { return l.Host }

// Ready implements Place.
func (l Local) Ready(ctx context.Context, live *rig.Rig, row rig.Seat, project string, mark proc.Mark) (berth Berth, err error) {
	if berth.Version, err = seat.ProviderOf(row.Provider).Version(ctx); err != nil {
		return berth, err
	}
	cell, err := confine.For(l.Home, live, row)
	if err == nil {
		err = cell.Prepare(ctx, io.Discard)
	}
	if err != nil {
		return berth, err
	}
	clones, err := seat.ClonesOf(l.Home, live, row)
	if err != nil {
		return berth, err
	}
	for _, clone := range clones {
		clone.Deposit = l.Deposit
		if err := clone.Ensure(ctx); err != nil {
			return berth, err
		}
		if berth.Project == "" || clone.Mirror.Name == project {
			berth.Project = clone.Mirror.Name
		}
	}
	env, err := seat.AgentEnviron(l.Home, live, row)
	if err = errors.Join(err, os.MkdirAll(l.Home.AgentDir(row.Name), 0o700)); err != nil {
		return berth, err
	}
	cmd := exec.Command(l.Home.Binary(), runner.Command, l.Home.Door(row.Name), string(mark))
	env = append(env, mark.Variable())
	cmd.Dir, cmd.Env = l.Home.Clone(row.Name, berth.Project), env
	err = cell.WrapSeat(cmd)
	berth.Spec = host.Spec{Name: row.Name, Dir: cmd.Dir, Command: append([]string{cmd.Path}, cmd.Args[1:]...), Env: cmd.Env}
	return berth, err
}

// Prepare implements Place.
func (l Local) Prepare(ctx context.Context, live *rig.Rig, row rig.Seat, t *ticket.Ticket, target mirror.Target) (seat.Prepared, error) {
	clone, err := seat.CloneOf(l.Home, live, row, t.Project)
	if err != nil {
		return seat.Prepared{}, err
	}
	clone.Deposit = l.Deposit
	return clone.Prepare(ctx, t, target)
}

// End implements Place.
func (Local) End(_ context.Context, launch seat.Launch, grace time.Duration) error {
	return proc.Survived(launch.Family().End(grace))
}
