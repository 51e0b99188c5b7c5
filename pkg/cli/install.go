package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/git"
	"gitrig/pkg/install"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

func installCommand(a *app) *cobra.Command {
	var preview, watch bool
	cmd := a.withJSON(&cobra.Command{
		Use:   "install [--check | --watch]",
		Short: "Check DEV and fast-forward LIVE to it",
		Long: "Run `gitrig check` and the rig's own tests on DEV's main, and fast-forward LIVE to it.\n\n" +
			"It refuses when DEV is off main or has uncommitted changes, LIVE has changes or commits of its own,\n" +
			"a check fails, a project with unfinished tickets would go, a project's new repo or branch is out of reach,\n" +
			"or a desk or a running seat would change provider.",
		Example: "  gitrig install --check\n  gitrig install",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.operatorHome(cmd)
			if err != nil {
				return err
			}
			ctx, stop := undoable(cmd)
			defer stop()
			report := func(plan install.Plan, err error) error {
				if err != nil {
					return err
				}
				return a.showPlan(plan, "Installed")
			}
			switch {
			case preview:
				plan, err := install.Preview(ctx, h)
				if err != nil && len(plan.Commits) == 0 {
					return err
				}
				return errors.Join(a.showPlan(plan, "Would install"), err)
			case watch:
				a.progress("Installing each commit to DEV's main that passes. Ctrl-C stops.")
				return install.Watch(ctx, h, rig.Operator, a.stderr, func(plan install.Plan, err error) {
					if err := report(plan, err); err != nil {
						a.progress("not installed: %v", err)
					}
				})
			default:
				return report(install.Run(ctx, h, rig.Operator, a.stderr))
			}
		},
	})
	cmd.Flags().BoolVar(&preview, "check", false, "show what would be installed and which seats read it, and change nothing")
	cmd.Flags().BoolVar(&watch, "watch", false, "keep running, and install each commit to main that passes")
	cmd.MarkFlagsMutuallyExclusive("check", "watch")
	return cmd
}

func (a *app) showPlan(plan install.Plan, verb string) error {
	return a.show(plan, func() {
		if plan.From == plan.To {
			a.say("Nothing to install: LIVE is at %s.", git.Short(plan.To))
			return
		}
		if plan.From == "" {
			a.say("%s %s, as there was no LIVE.", verb, git.Short(plan.To))
			return
		}
		a.say("%s %s, up to %s:", verb, text.Count(len(plan.Commits), "commit"), git.Short(plan.To))
		for _, commit := range plan.Commits {
			a.say("  %s", commit)
		}
		var rows [][]string
		for _, file := range plan.Files {
			rows = append(rows, []string{file.Change, file.Path})
		}
		a.table(rows)
		if len(plan.Seats) == 0 {
			return
		}
		rows = [][]string{{"SEAT", "NOW", "WHAT CHANGES"}}
		for _, seat := range plan.Seats {
			now := "stopped"
			if seat.Running {
				now = "running"
			}
			rows = append(rows, []string{seat.Name, now, strings.Join(seat.Changes, ", ")})
		}
		a.say("")
		a.table(rows)
	})
}
