package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/tmux"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// TrialCommand is the hidden command that runs RunTrial in a pane. Its argument is the trial's directory.
const TrialCommand = "doctor-trial"

// trial is a throw-away seat, for a rig that is down or not yet made.
type trial struct {
	Provider rig.Provider
	Model    string
	Quick    bool
}

// outcome is how a trial stands.
type outcome struct {
	Status provider.Status
	Exit   string
}

const (
	trialFile   = "trial.json"
	outcomeFile = "outcome.json"
)

// RunTrial starts the agent on this terminal, greets it, and keeps its status in dir until the pane is closed.
func RunTrial(ctx context.Context, dir string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGTERM)
	defer stop()
	t, err := files.ReadJSON[trial](filepath.Join(dir, trialFile))
	self, selfErr := os.Executable()
	if err = errors.Join(err, selfErr); err != nil {
		return err
	}
	launch := provider.Launch{Seat: "doctor", Dir: filepath.Join(dir, "clone"), AgentDir: filepath.Join(dir, "agent"), Binary: self, Model: t.Model}
	mail, greeted := make(chan provider.Message, 1), t.Quick
	var now outcome
	err = seat.ProviderOf(t.Provider).Run(ctx, launch, mail, func(status provider.Status) {
		if status.State == provider.Idle && !greeted {
			greeted = true
			mail <- provider.Message{ID: "doctor", From: rig.Operator, Text: greeting}
		}
		now.Status = status
		_ = files.WriteJSON(filepath.Join(dir, outcomeFile), now)
	})
	if ctx.Err() != nil {
		return nil
	}
	now.Exit = fmt.Sprint(errors.Join(errors.New("it exited"), err))
	return files.WriteJSON(filepath.Join(dir, outcomeFile), now)
}

// tryAlone runs a trial with the variables and the model of a seat, on a tmux server of its own.
func (d *doctor) tryAlone(ctx context.Context, like rig.Seat) Finding {
	dir, err := os.MkdirTemp("", "gitrig-doctor-")
	if err != nil {
		return finding("", err, "")
	}
	defer os.RemoveAll(dir)
	panes, pane, err := d.startTrial(ctx, dir, like)
	if panes != nil {
		defer endTrial(context.WithoutCancel(ctx), panes, pane)
	}
	if err != nil {
		return finding("", err, "")
	}
	var now outcome
	status := &now.Status
	done := func() bool { return status.State == provider.Idle && (d.Quick || status.Acknowledged != "") }
	until(ctx, func() bool {
		now, _ = files.ReadJSON[outcome](filepath.Join(dir, outcomeFile))
		underWay := status.State == "" || status.State == provider.Starting || status.State == provider.Busy || status.State == provider.Idle
		return done() || !underWay || now.Exit != "" || status.Failure != nil
	})
	switch {
	case done() && d.Quick:
		return finding("", nil, "it starts and is logged in%s", describe(status.Gauges))
	case done():
		return finding("", nil, "a trial seat took a message and ended its turn%s", describe(status.Gauges))
	case now.Exit == "" && ctx.Err() == nil && status.Failure == nil:
		return judge("a trial seat", status.State, status.Reason, status.Limit)
	}
	screen, _ := panes.Screen(context.WithoutCancel(ctx), pane.ID, 50)
	return finding("", fmt.Errorf("a trial seat gave no answer: see that `%s` works in a terminal of your own\n%s\n%s",
		like.Provider, now.Exit, screen.LastWords(10)), "")
}

func (d *doctor) startTrial(ctx context.Context, dir string, like rig.Seat) (host.Host, host.Pane, error) {
	spec := host.Spec{Name: "doctor", Dir: filepath.Join(dir, "clone")}
	var envErr error
	if d.live != nil {
		spec.Env, envErr = seat.AgentEnviron(d.home, d.live, like)
	} else {
		spec.Env = append(seat.BaseEnviron(d.home), seat.LoginEnviron(like.Provider)...)
	}
	self, selfErr := os.Executable()
	spec.Command = []string{self, TrialCommand, dir}
	socket, socketErr := home.Socket(filepath.Join(dir, "tmux"))
	err := errors.Join(envErr, selfErr, socketErr, os.Mkdir(spec.Dir, 0o700),
		files.WriteJSON(filepath.Join(dir, trialFile), trial{Provider: like.Provider, Model: like.Model, Quick: d.Quick}))
	if err != nil {
		return nil, host.Pane{}, err
	}
	panes := tmux.New(socket)
	pane, err := panes.Start(ctx, spec)
	return panes, pane, err
}

// endTrial returns once the agent has gone, so that nothing writes to its directory as it is removed.
func endTrial(ctx context.Context, panes host.Host, pane host.Pane) {
	if pane.PID != 0 {
		proc.Family{Roots: []proc.ID{proc.Of(pane.PID)}}.End(proc.Grace)
	}
	_ = panes.Close(ctx)
}
