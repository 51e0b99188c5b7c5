package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/landing"
)

func ticketRevertCommands(a *app) []*cobra.Command {
	return []*cobra.Command{{
		Use: "revert ID [REASON]", Short: "File and land the reverse of a landed ticket, and print the new ticket's id", Args: cobra.RangeArgs(1, 2),
		Long: "File and land the reverse of a landed ticket, and print the new ticket's id.\n\n" +
			"It passes the gate like any change. The operator's needs no review; a planner's does.",
		Example: "  gitrig ticket revert k3f9xq 'Checkout is down since it landed'",
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			reverse, err := landing.Revert(cmd.Context(), l, actor, landing.Reversal{ID: args[0], Reason: strings.Join(args[1:], "")})
			if err == nil {
				a.say("%s", reverse.ID)
			}
			return err
		},
	}, ticketIssuesCommand(a)}
}

func deskWaveCommands(a *app) []*cobra.Command {
	return []*cobra.Command{a.withJSON(&cobra.Command{
		Use: "wave W", Short: "Name the reviewers who review a wave as a whole once it has landed", Args: cobra.ExactArgs(1),
		Example: "  gitrig desk wave checkout",
		RunE: func(_ *cobra.Command, args []string) error {
			l, view, err := a.view("")
			if err != nil {
				return err
			}
			live, err := l.Live()
			if err != nil {
				return err
			}
			reviewers, err := landing.WaveReviewers(view, live, args[0])
			if err != nil {
				return err
			}
			return a.show(reviewers, func() {
				var rows [][]string
				for _, reviewer := range reviewers {
					rows = append(rows, []string{reviewer.Seat, reviewer.Why})
				}
				a.table(rows)
			})
		},
	})}
}
