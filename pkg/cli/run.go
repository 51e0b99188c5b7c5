package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/home"
	"gitrig/pkg/install"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/tick"
)

func runCommands(a *app) []*cobra.Command {
	return []*cobra.Command{upCommand(a), downCommand(a), tickCommand(a), keeperCommand(a), runnerCommand(), receiveCommand(a)}
}

func upCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "up",
		Short:   "Start the rig, or whatever of it is not running",
		Long:    "Start the tick and every seat, and return once each seat is ready. It exits 1 if a seat could not start; the rest run on.",
		Example: "  gitrig up",
		Args:    cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			a.remindToInstall(cmd.Context(), l.Home)
			err := control.Up(cmd.Context(), l, control.Intent{}, a.step)
			if seat.Supervision(l.Home).PID == 0 {
				return err
			}
			if err == nil {
				err = a.printReadiness(l)
			}
			if self := control.Unpinned(l.Home); self != "" {
				a.progress("the rig runs its own pinned gitrig, which differs from this one: `gitrig retool --upgrade %s` moves it on", shellquote.Join(self))
			}
			a.upWeb(cmd, l)
			return err
		}),
	}
}

func (a *app) remindToInstall(ctx context.Context, h home.Rig) {
	if reminder := install.Forgotten(ctx, h); reminder != "" {
		a.progress("%s", reminder)
	}
}

// printReadiness counts the seats that are ready, and names each that is not.
func (a *app) printReadiness(l *ledger.Ledger) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	ready := 0
	var others []string
	states := map[string]string{}
	for _, row := range live.Seats {
		if record := seat.Load(l.Home, row.Name); record.State == provider.Idle || record.State == provider.Busy {
			ready++
		} else {
			others, states[row.Name] = append(others, row.Name), fmt.Sprintf("%s: %s", record.State, text.Line(record.Reason))
		}
	}
	a.say("%s is up, with %s ready%s", l.Home.Name, text.Count(ready, "seat"), control.Alike(others, func(name string) string { return states[name] }))
	return nil
}

func downCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop the rig and all that its seats started",
		Long:    "Stop the tick, every seat and all that they started, at once. Tickets, clones and sessions stay, and `gitrig up` carries on.\nTo let seats finish their step first, use `gitrig drain`.",
		Example: "  gitrig down",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.operatorHome(cmd)
			if err != nil {
				return err
			}
			a.downWeb(h)
			if err := control.Down(cmd.Context(), h); err != nil {
				return err
			}
			a.say("%s is down", h.Name)
			return nil
		},
	}
}

func tickCommand(a *app) *cobra.Command {
	return &cobra.Command{Use: control.TickCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		h, err := a.operatorHome(cmd)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
		defer stop()
		return tick.Run(ctx, h)
	}}
}

func keeperCommand(a *app) *cobra.Command {
	return &cobra.Command{Use: control.KeeperCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		h, err := a.operatorHome(cmd)
		if err != nil {
			return err
		}
		return control.Keep(h)
	}}
}

func runnerCommand() *cobra.Command {
	return &cobra.Command{Use: runner.Command + " DOOR MARK", Hidden: true, Args: cobra.ExactArgs(2), RunE: func(_ *cobra.Command, args []string) error {
		return runner.Run(args[0], proc.Mark(args[1]))
	}}
}

// receiveCommand is what git runs when a seat pushes to origin.
func receiveCommand(a *app) *cobra.Command {
	return &cobra.Command{Use: seat.ReceiveCommand + " RIG-DIR SEAT MIRROR", Hidden: true, Args: cobra.ExactArgs(3), RunE: func(cmd *cobra.Command, args []string) error {
		project := strings.TrimSuffix(filepath.Base(args[2]), ".git")
		if door.Confined() {
			conn, err := door.Await(cmd.Context(), door.Own(), seat.ReceiveCommand, project, nil)
			if err != nil {
				return err
			}
			return conn.Pipe(a.stdin, a.stdout)
		}
		l, err := a.openAt(home.Rig{Name: filepath.Base(args[0]), Dir: args[0]})
		if err != nil {
			return err
		}
		return seat.Receive(cmd.Context(), l, args[1], project, a.stdin, a.stdout, a.stderr)
	}}
}
