package cli

import (
	"cmp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/text"
)

func maintainCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		drainCommand(a), retoolCommand(a), requeueCommand(a), rebuildCommand(a), relaunchCommand(a), orientCommand(a), setupCommand(a), cleanCommand(a),
	}
}

func requeueCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "requeue", Short: "Return the tickets of stopped or removed seats to the queue, with their work", Example: "  gitrig requeue", Args: cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			returned, err := maintain.Requeue(cmd.Context(), l)
			if err != nil {
				return err
			}
			for _, t := range returned {
				a.say("%s, from %s: %s", t.ID, t.Seat, t.Title)
			}
			a.say("%s returned to the queue", text.Count(len(returned), "ticket"))
			return nil
		}),
	}
}

func rebuildCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "rebuild", Short: "Recreate every seat from the table", Example: "  gitrig rebuild", Args: cobra.NoArgs,
		Long: "Recreate every seat from the table, with a new clone and a blank session. The old clones' work is saved first,\n" +
			"and a ticket's comes back in the new clone. It refuses while a seat is in a turn.",
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			defer a.startWeb(cmd, l)
			if err := maintain.Rebuild(cmd.Context(), l, a.step); err != nil {
				return err
			}
			return a.printReadiness(l)
		}),
	}
}

func relaunchCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "relaunch SEAT", Short: "Stop a seat's agent and start it again in its session", Example: "  gitrig relaunch build-claude", Args: cobra.ExactArgs(1),
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, args []string) error {
			return a.sayIfDone(maintain.Relaunch(cmd.Context(), l.Home, args[0], a.step), "%s is running again", args[0])
		}),
	}
}

func orientCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "orient SEAT", Short: "Brief a seat again on its role and its ticket", Example: "  gitrig orient build-claude", Args: cobra.ExactArgs(1),
		RunE: a.operatorRuns(func(_ *cobra.Command, l *ledger.Ledger, args []string) error {
			id, err := maintain.Orient(l, args[0])
			if id == "" {
				return a.sayIfDone(err, "%s will be briefed on its role; it holds no ticket", args[0])
			}
			return a.sayIfDone(err, "%s will be briefed on its role and on ticket %s", args[0], id)
		}),
	}
}

func setupCommand(a *app) *cobra.Command {
	var again bool
	cmd := &cobra.Command{
		Use: "setup [SEAT...]", Short: "Make seats' clones and run the project's set-up in them, in parallel", Example: "  gitrig setup --again build-claude",
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, seats []string) error {
			ctx, stop := undoable(cmd)
			defer stop()
			return a.sayIfDone(maintain.SetUp(ctx, l, seats, again, a.step), "the clones of %s are ready", cmp.Or(strings.Join(seats, ", "), "all seats"))
		}),
	}
	cmd.Flags().BoolVar(&again, "again", false, "run the set-up even where it has succeeded before")
	return cmd
}

func cleanCommand(a *app) *cobra.Command {
	var remove bool
	cmd := a.withJSON(&cobra.Command{
		Use: "clean", Short: "Show what the rig no longer uses, with sizes, and remove it on request", Example: "  gitrig clean\n  gitrig clean --remove", Args: cobra.NoArgs,
		Long: "Show what the rig no longer uses, with sizes. With --remove it goes, except a clone that has unsaved work,\nignored files or a repository inside it. Links are never followed.",
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			litter, err := maintain.FindLitter(cmd.Context(), l)
			if err != nil {
				return err
			}
			verdict := "would go"
			if remove {
				verdict = "removed"
			}
			var rows [][]string
			for _, item := range litter {
				if remove {
					if err := item.Remove(); err != nil {
						return err
					}
				}
				row := []string{humanize.IBytes(uint64(item.Bytes)), item.Path, item.What, verdict}
				if item.Kept != "" {
					row[3] = "kept: " + item.Kept
				}
				rows = append(rows, row)
			}
			return a.show(litter, func() {
				if a.table(rows); rows == nil {
					a.say("nothing to clean")
				}
			})
		}),
	})
	cmd.Flags().BoolVar(&remove, "remove", false, "remove what the preview says would go")
	return cmd
}
