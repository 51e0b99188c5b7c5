package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gitrig/pkg/backup"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

func backupCommands(a *app) []*cobra.Command {
	return []*cobra.Command{backupCommand(a), restoreCommand(a)}
}

func backupCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "backup [REMOTE]",
		Short: "Push the rig's files, its queue and its unlanded work to a git remote",
		Long: "Push the rig's files, its queue and its unlanded work to a git remote, as branches under gitrig/RIG/.\n\n" +
			"With `backup: {remote: URL}` in gitrig.yaml, REMOTE may be left out and the running rig backs itself up.",
		Example: "  gitrig backup git@example.com:me/rig-backup.git",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, args []string) error {
			result, err := backup.Run(cmd.Context(), l, append(args, "")[0])
			if a.remark(result.Remarks...); err != nil {
				return err
			}
			return a.show(result, func() {
				a.say("Backed up to %s: STATE at %s, DEV at %s, and the unlanded work of %s.",
					result.Remote, git.Short(result.State), git.Short(result.Dev), text.Count(result.Tickets, "ticket"))
			})
		}),
	})
}

func restoreCommand(a *app) *cobra.Command {
	var request backup.Request
	cmd := &cobra.Command{
		Use:   "restore REMOTE DIR",
		Short: "Make a rig again from its backup",
		Long: "Make a rig again from its backup, with its queue, history and work in progress. DIR becomes DEV.\n\n" +
			"If the remote holds the backups of several rigs, choose one with --rig.",
		Example: "  gitrig restore git@example.com:me/rig-backup.git ~/rigs/shop",
		Args:    cobra.ExactArgs(2),
		RunE: a.makesRig(func(ctx context.Context, args []string) error {
			request.Remote, request.Dir, request.Rig = args[0], args[1], a.rigName
			restored, err := backup.Restore(ctx, request)
			if err != nil {
				return err
			}
			a.remark(restored.Remarks...)
			a.say("Restored the rig %s, with its files in %s and %s.", restored.Home.Name, restored.Dev, text.Count(restored.Unfinished, "unfinished ticket"))
			a.sayFindings(restored.Report)
			a.say("Next: make sure that the old rig is down, then `gitrig up`.")
			return nil
		}),
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "the rig's `name` here (default: the one it had)")
	cmd.Flags().StringArrayVar(&request.Repos, "repo", nil, "where a project is now, as `[PROJECT=]URL`; may be repeated")
	return cmd
}

// remark prints what the user should know beside the result.
func (a *app) remark(remarks ...string) {
	for _, remark := range remarks {
		a.progress("gitrig: %s", remark)
	}
}
