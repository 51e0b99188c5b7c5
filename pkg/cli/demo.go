package cli

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"gitrig/pkg/demo"
)

func demoCommands(a *app) []*cobra.Command {
	return []*cobra.Command{{
		Use:   "demo",
		Short: "Watch scripted seats land four tickets on a throw-away repository",
		Long: "Run a real rig on a throw-away repository, with scripts in place of models. It needs no account, shows\n" +
			"a rejection, a red gate and a conflict, and leaves nothing behind.",
		Example: "  gitrig demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := undoable(cmd, syscall.SIGPIPE)
			defer stop()
			log, err := demo.Run(ctx, demo.Audience{Say: a.step, Move: a.narrate})
			if err != nil && ctx.Err() != nil {
				return errors.New("the demo was interrupted")
			} else if err != nil {
				return err
			}
			a.say("\nLanded on main by the scripted seats, each reviewed and gated:\n%s", log)
			a.progress("\nOn your own repository: gitrig init DIR --repo REPO --gate CMD")
			return nil
		},
	}}
}
