package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/configure"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
)

func seatsEnvCommand(a *app) *cobra.Command {
	cmd := a.withJSON(&cobra.Command{
		Use: "env SEAT SLUG|none", Short: "Give a seat a published environment, or none",
		Example: "  gitrig seats env build-claude web\n  gitrig seats env build-claude none", Args: cobra.ExactArgs(2),
	})
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		h, err := a.operatorHome(cmd)
		if err != nil {
			return err
		}
		dev, err := configure.LoadDev(h)
		if err != nil {
			return err
		}
		seat, err := dev.Seat(args[0])
		if err != nil {
			return err
		}
		ref := configure.Ref{Slug: args[1]}
		switch args[1] {
		case "":
			return fault.Invalid.Errorf("the slug is empty: give an environment's, or %s", environment.None)
		case environment.None:
			ref = configure.Ref{}
		}
		if seat, err = (configure.Environments{Home: h, Owner: seat.OwnedBy(), Actor: rig.Operator}).Assign(cmd.Context(), seat.Name, ref); err != nil {
			return err
		}
		return a.show(seat, func() { a.say("the environment of %s is %s in DEV: `gitrig install` applies it", seat.Name, args[1]) })
	}
	return cmd
}
