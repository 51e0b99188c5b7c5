package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"gitrig/pkg/git"
	"gitrig/pkg/landing"
	"gitrig/pkg/text"
)

func landingVerifyCommand(a *app) *cobra.Command {
	var project string
	return withProject(a.withJSON(&cobra.Command{
		Use: "verify [FROM[..TO]]", Short: "Check the target's commits against the receipts, and name those that came another way", Args: cobra.MaximumNArgs(1),
		Long: "Check the target's commits against the receipts, and name those that came another way.\n\n" +
			"Without a range it checks all since the rig's first landing. It exits 1 if it names any.",
		Example: "  gitrig landing verify\n  gitrig landing verify v1.2..main --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			commits, err := landing.Verify(cmd.Context(), l, actor, project, append(args, "")[0])
			if err != nil {
				return err
			}
			others := slices.DeleteFunc(slices.Clone(commits), func(c landing.Checked) bool { return c.Problem == "" })
			err = a.show(commits, func() {
				for _, c := range others {
					a.say("%s %s (%s): %s", git.Short(c.Commit), text.Clip(text.Line(c.Subject), 60), text.Line(c.Author), c.Problem)
				}
				a.say("%d of %s reviewed, gated and landed by the rig.", len(commits)-len(others), text.Count(len(commits), "commit"))
			})
			if err == nil && len(others) > 0 {
				return exitStatus(1)
			}
			return err
		},
	}), &project)
}
