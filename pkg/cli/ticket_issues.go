package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
	"gitrig/pkg/tracker"
)

func ticketIssuesCommand(a *app) *cobra.Command {
	var selection tracker.Selection
	var all bool
	cmd := a.withJSON(&cobra.Command{
		Use: "import-issues [NUMBER...]", Short: "File tickets for issues on GitHub, Gitea or Forgejo",
		Long: "File tickets for issues on GitHub, Gitea or Forgejo, by number, by label or all that are open.\n\n" +
			"Each is parked until you or the orchestrator reopens it. Importing an issue again adds nothing.",
		Example: "  gitrig ticket import-issues --label agent-ready\n  gitrig ticket import-issues 12 15",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			if byNumber, byLabel := len(args) > 0, len(selection.Labels) > 0; byNumber && (byLabel || all) || !byNumber && byLabel == all {
				return fault.Invalid.Errorf("say which issues in one way: by their numbers, with --label, or with --all")
			}
			for _, arg := range args {
				number, err := strconv.Atoi(strings.TrimPrefix(arg, "#"))
				if err != nil || number < 1 {
					return fault.Invalid.Errorf("%q is not an issue's number: write one such as 12", arg)
				}
				selection.Numbers = append(selection.Numbers, number)
			}
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			imported, err := tracker.Import(cmd.Context(), l, actor, selection)
			if err != nil {
				return err
			}
			return a.show(imported, func() {
				var rows [][]string
				for _, t := range imported {
					if t.New {
						rows = append(rows, []string{t.Ticket, text.Clip(t.Title, 60), t.Source})
					}
				}
				a.table(rows)
				a.say("Found %s: %d imported before, %d new and parked for triage.", text.Count(len(imported), "issue"), len(imported)-len(rows), len(rows))
			})
		},
	})
	cmd.Flags().StringArrayVar(&selection.Labels, "label", nil, "the open issues with this `label`; repeat it to ask for several at once")
	cmd.Flags().BoolVar(&all, "all", false, "every open issue")
	cmd.Flags().StringVar(&selection.From, "from", "", "the `page` of the repository to read (default: the project's own)")
	return withProject(cmd, &selection.Project)
}
