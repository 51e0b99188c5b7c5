package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/control"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/seat"
	"gitrig/pkg/service"
)

func serviceCommand(a *app) *cobra.Command {
	return group("service", "Bring the rig back after a reboot, with systemd or launchd", "  gitrig service write",
		serviceVerb(a, "write", "Write a systemd user unit or a launchd agent for the rig", func(h home.Rig, file service.File) error {
			if err := errors.Join(control.PinIfNew(h), files.Write(file.Path, []byte(file.Content), 0o600)); err != nil {
				return err
			}
			a.say("Wrote %s. To put it into effect, run:\n  %s", file.Path, file.Enable)
			return nil
		}),
		serviceVerb(a, "print", "Print that file instead of writing it", func(_ home.Rig, file service.File) error {
			a.say("%s", strings.TrimSuffix(file.Content, "\n"))
			return nil
		}),
		serviceVerb(a, "remove", "Delete that file", func(_ home.Rig, file service.File) error {
			if !files.Exists(file.Path) {
				a.say("There is no %s.", file.Path)
				return nil
			}
			if err := os.Remove(file.Path); err != nil {
				return err
			}
			a.say("Removed %s. If it was in effect, also run:\n  %s", file.Path, file.Disable)
			return nil
		}),
		serviceStartCommand(a))
}

func serviceVerb(a *app, verb, short string, run func(home.Rig, service.File) error) *cobra.Command {
	var manager string
	cmd := &cobra.Command{
		Use: verb, Short: short, Example: "  gitrig service " + verb, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.operatorHome(cmd)
			if err != nil {
				return err
			}
			file, err := service.For(h, service.Manager(strings.ToLower(manager)))
			if err != nil {
				return err
			}
			return run(h, file)
		},
	}
	cmd.Flags().StringVar(&manager, "for", string(service.Native()), "the service `manager`: systemd or launchd")
	return cmd
}

func serviceStartCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     service.Verb,
		Short:   "Run up, unless the rig was taken down: this is what the file runs",
		Example: "  gitrig service " + service.Verb,
		Args:    cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			intent, up := control.Wanted(l.Home)
			if !up {
				a.say("The rig is down, and stays so until `gitrig up`.")
				return nil
			}
			err := control.Up(cmd.Context(), l, intent, a.step)
			a.startWeb(cmd, l)
			// A seat that fails is the tick's to try again. A retry of the service would undo its back-off.
			if err != nil && seat.Supervision(l.Home).PID != 0 {
				a.progress("gitrig: %v", err)
				return nil
			}
			return err
		}),
	}
}
