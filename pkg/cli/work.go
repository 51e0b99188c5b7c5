package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/desk"
	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/watch"
)

func workCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		ticketCommand(a),
		group("desk", "Name the desk that a ticket would go to, and why", "  gitrig desk reviewer k3f9xq", append(
			[]*cobra.Command{deskChoice(a, rig.Builder), deskChoice(a, rig.Reviewer), deskChoice(a, rig.Integrator)},
			deskWaveCommands(a)...)...),
		sendCommand(a),
	}
}

func ticketCommand(a *app) *cobra.Command {
	return group("ticket", "File, read and move tickets", `  gitrig ticket new "Add a --json flag to list"`, slices.Concat(
		[]*cobra.Command{ticketNew(a), ticketList(a), ticketShow(a), ticketEdit(a), ticketLink(a), ticketImportCommand(a)},
		ticketMoves(a), ticketRevertCommands(a))...)
}

func deskChoice(a *app, role rig.SeatType) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     string(role) + " ID",
		Short:   "Name the " + string(role) + " that a ticket would go to now",
		Example: "  gitrig desk " + string(role) + " k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			l, view, t, err := a.ticket(args[0])
			if err != nil {
				return err
			}
			live, err := l.Live()
			if err != nil {
				return err
			}
			desks, err := seat.Desks(l.Home, live, view)
			if err != nil {
				return err
			}
			choice := desk.Choose(role, t.Summary, seat.Admitted(l.Home, live, desks, t.Project))
			if choice.Seat == "" {
				return fault.Failed.Errorf("%s", choice.Why)
			}
			return a.show(choice, func() { a.say("%s\n%s", choice.Seat, choice.Why) })
		},
	})
}

func sendCommand(a *app) *cobra.Command {
	var all, wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "send SEAT TEXT|-",
		Short: "Mail a seat",
		Long: "Mail a seat. The message is stored first, keeps its place in line, and counts as delivered\n" +
			"only once the seat's agent has acknowledged it. With - the text comes from standard input.",
		Example: "  gitrig send plan-orchestrator 'Plan the move to Postgres 17'\n  gitrig send --all 'main is frozen until noon'",
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return cobra.ExactArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			request := ledger.Send{To: args[:1], All: all}
			if request.Text, err = a.readText(args[len(args)-1]); err != nil {
				return err
			}
			reply, err := l.Do(cmd.Context(), actor, request)
			if err != nil {
				return err
			}
			if !wait {
				a.say("stored for %s", reply.Text)
				return nil
			}
			if err := watch.Delivery(cmd.Context(), l, reply.Numbers, timeout); err != nil {
				return err
			}
			a.say("delivered to %s", reply.Text)
			return nil
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "send to every other seat, and take no SEAT")
	cmd.Flags().BoolVar(&wait, "wait", false, "return once the message has been acknowledged")
	durationFlag(cmd, &timeout, "timeout", 0, "with --wait, give up after this long with exit 3; the message stays in line")
	return cmd
}
