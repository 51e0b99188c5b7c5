package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/text"
)

func drainCommand(a *app) *cobra.Command {
	var deadline time.Duration
	start := &cobra.Command{
		Use: "start REASON", Short: "Hold every seat, and tell each to finish its step, commit and push", Example: "  gitrig drain start 'moving to new models'", Args: cobra.ExactArgs(1),
		RunE: a.operatorRuns(func(_ *cobra.Command, l *ledger.Ledger, args []string) error {
			told, err := maintain.StartDrain(l, args[0], deadline)
			return a.sayIfDone(err, "the rig is draining, and %s told: `gitrig drain status` shows what is still busy", text.Count(len(told), "seat"))
		}),
	}
	durationFlag(start, &deadline, "deadline", maintain.DefaultDrainDeadline, "after this long, mail is held and the rig saves seats' work for them")
	var now bool
	save := &cobra.Command{
		Use: "save", Short: "After the deadline, end the turns of stuck seats and save every clone's work", Example: "  gitrig drain save --now", Args: cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			return a.sayIfDone(maintain.SaveForSeats(cmd.Context(), l, now, a.step), "all work is saved outside its clones")
		}),
	}
	save.Flags().BoolVar(&now, "now", false, "do not wait for the deadline")
	return group("drain", "Bring the rig to a clean stop", "  gitrig drain start 'moving to new models'", start, drainStatusCommand(a), save,
		&cobra.Command{
			Use: "nudge", Short: "Tell the seats that still hold up the drain to wrap up", Example: "  gitrig drain nudge", Args: cobra.NoArgs,
			RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
				told, err := maintain.NudgeDrain(cmd.Context(), l)
				return a.sayIfDone(err, "nudged %s", cmp.Or(strings.Join(told, ", "), "no one"))
			}),
		},
		&cobra.Command{
			Use: "end", Short: "Lift the hold and tell seats to resume", Example: "  gitrig drain end", Args: cobra.NoArgs,
			RunE: a.operatorRuns(func(_ *cobra.Command, l *ledger.Ledger, _ []string) error {
				ended, err := maintain.EndDrain(l)
				if !ended {
					return a.sayIfDone(err, "no drain was on")
				}
				return a.sayIfDone(err, "the drain is over")
			}),
		})
}

func drainStatusCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "status", Short: "List what is still busy; exit 0 and take a snapshot once nothing is", Example: "  until gitrig drain status; do sleep 10; done", Args: cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			status, err := maintain.CheckDrain(cmd.Context(), l)
			if err != nil {
				return err
			}
			err = a.show(status, func() {
				var rows [][]string
				for _, busy := range status.Busy {
					rows = append(rows, []string{busy.What, busy.Why})
				}
				if a.table(rows); status.Drained {
					a.say("drained; the snapshot has LIVE %s and STATE %s", git.Short(status.Snapshot.Live), git.Short(status.Snapshot.State))
				}
			})
			if err != nil || status.Drained {
				return err
			}
			return fault.NotYet.Errorf("not drained: `gitrig drain nudge` reminds seats, and from %s `gitrig drain save` does it for them", stamp(status.Hold.Deadline))
		}),
	})
}

func retoolCommand(a *app) *cobra.Command {
	opts := maintain.RetoolOptions{Output: a.stderr}
	cmd := &cobra.Command{
		Use: "retool", Short: "Change a drained rig to what DEV holds, or to a new gitrig", Args: cobra.NoArgs,
		Long: "Change a drained rig to what DEV holds, step by step. It exits 4, with the running rig untouched, if the rig is not\n" +
			"drained, its tests fail or DEV cannot be installed. A later failure exits 1 and names the step to go on from.\n" +
			"The drain stays on until `gitrig drain end`.",
		Example: "  gitrig retool\n  gitrig retool --from apply\n  gitrig retool --upgrade ./bin/gitrig\n  gitrig retool --rollback",
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			// The rig's tests run in a process group of their own, which a Ctrl-C does not reach.
			ctx, stop := undoable(cmd)
			defer stop()
			if err := maintain.Retool(ctx, l, opts); err != nil {
				return err
			}
			if opts.Only != "" {
				a.startWeb(cmd, l)
				a.say("step %s is done", opts.Only)
				return nil
			}
			a.say("%s is retooled: `gitrig drain end` sets it to work", l.Home.Name)
			a.upWeb(cmd, l)
			return nil
		}),
	}
	cmd.Flags().StringVar(&opts.Only, "only", "", "run just this `step`")
	cmd.Flags().StringVar(&opts.From, "from", "", "run this `step` and those after it")
	cmd.Flags().StringVar(&opts.Upgrade, "upgrade", "", "also move to this gitrig `binary`, or to a version that is on PATH as gitrig-VERSION")
	cmd.Flags().BoolVar(&opts.Rollback, "rollback", false, "return to the files and the binary from before the last retool, by a new commit")
	cmd.MarkFlagsMutuallyExclusive("only", "from")
	cmd.MarkFlagsMutuallyExclusive("upgrade", "rollback")
	cmd.AddCommand(a.withJSON(&cobra.Command{
		Use: "steps", Short: "List a retool's steps in order", Example: "  gitrig retool steps", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var rows [][]string
			for _, step := range maintain.Steps() {
				rows = append(rows, []string{step.Name, step.About})
			}
			return a.show(maintain.Steps(), func() { a.table(rows) })
		},
	}))
	return cmd
}
