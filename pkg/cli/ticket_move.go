package cli

import (
	"os"

	"github.com/spf13/cobra"

	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

func ticketMoves(a *app) []*cobra.Command {
	var note string
	handoff := a.move("handoff ID [SEAT]", "Give a ticket, with its work, to another seat or back to the queue", "k3f9xq build-codex --note 'The parser is done'", cobra.RangeArgs(1, 2),
		func(on ledger.On, to string) ledger.Request { return ledger.Handoff{On: on, To: to, Note: note} })
	handoff.Flags().StringVar(&note, "note", "", "what its next holder should know")
	return []*cobra.Command{
		ticketClaim(a),
		a.move("note ID TEXT|-", "Add a note that later sessions and seats will read", "k3f9xq 'The old flag must keep working'", cobra.ExactArgs(2),
			func(on ledger.On, text string) ledger.Request { return ledger.Note{On: on, Text: text} }),
		ticketSubmit(a),
		ticketApprove(a),
		a.move("reject ID TEXT|-", "Return a submission to its builder, saying what must change", "k3f9xq 'list.go:40 drops the error'", cobra.ExactArgs(2),
			func(on ledger.On, text string) ledger.Request { return ledger.Reject{On: on, Reason: text} }),
		a.move("close ID TEXT|-", "End a ticket that needs no commit; a desk's close is reviewed", "k3f9xq 'Already fixed on main'", cobra.ExactArgs(2),
			func(on ledger.On, text string) ledger.Request { return ledger.Close{On: on, Reason: text} }),
		handoff,
		a.move("cancel ID [TEXT]", "End a ticket without its work", "k3f9xq", cobra.RangeArgs(1, 2),
			func(on ledger.On, text string) ledger.Request { return ledger.Cancel{On: on, Reason: text} }),
		a.move("reopen ID", "Resume a parked ticket, or put an ended one back in the queue", "k3f9xq", cobra.ExactArgs(1),
			func(on ledger.On, _ string) ledger.Request { return ledger.Reopen{On: on} }),
	}
}

// move builds a verb whose arguments are a ticket and perhaps one text.
func (a *app) move(use, short, example string, args cobra.PositionalArgs, request func(ledger.On, string) ledger.Request) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: args}
	cmd.Example = "  gitrig ticket " + cmd.Name() + " " + example
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := a.readText(append(args, "")[1])
		if err != nil {
			return err
		}
		return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request { return request(on, text) })
	}
	return cmd
}

func ticketApprove(a *app) *cobra.Command {
	var commit string
	cmd := a.move("approve ID", "Pass a submission on to landing", "k3f9xq", cobra.ExactArgs(1), func(on ledger.On, _ string) ledger.Request {
		request := ledger.Approve{On: on, Commit: commit}
		if a.isOperator() {
			return landing.OperatorApproval{Approve: request}
		}
		return request
	})
	cmd.Flags().StringVar(&commit, "commit", "", "refuse unless this is the submitted `commit`")
	return cmd
}

func ticketClaim(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "claim ID",
		Short:   "Take a ticket that no one holds",
		Long:    "Take a ticket that no one holds. Of several who claim at once, exactly one wins and the rest exit 4.\nInside a seat, the seat's clone is made ready for the ticket.",
		Example: "  gitrig ticket claim k3f9xq --as build-claude",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			inside := insideSeat() != "" && seat.HasClones(l.Home, actor.Name)
			reply, err := l.Do(cmd.Context(), actor, ledger.Claim{On: ledger.On{ID: args[0]}, Knowing: inside})
			if err == nil && inside {
				_, err = seat.PrepareClaimed(cmd.Context(), l, actor.Name, reply.ID)
			}
			if err == nil {
				a.say("%s", reply.Text)
			}
			return err
		},
	}
}

func ticketSubmit(a *app) *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:   "submit ID",
		Short: "Push your work on a ticket and put it up for review",
		Long: "Push your work on a ticket and put it up for review. A seat submits the HEAD of its clone, and the operator\n" +
			"that of the repository in the working directory. Uncommitted changes are refused.",
		Example: "  gitrig ticket submit k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			on, err := handedOver(l, actor, args[0])
			if err != nil {
				return err
			}
			view, err := l.View()
			if err != nil {
				return err
			}
			t, err := view.Ticket(on.ID)
			if err != nil {
				return err
			}
			if err := t.CheckSubmitter(ticket.Actor{Name: actor.Name, Claim: on.Claim}); err != nil {
				return err
			}
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			commit, err := seat.PushWork(cmd.Context(), l, actor, t.Summary, dir, revision)
			if err != nil {
				return err
			}
			reply, err := l.Do(cmd.Context(), actor, ledger.Submit{On: on, Commit: commit})
			if err == nil {
				a.say("%s", reply.Text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&revision, "commit", "", "submit this `commit` instead, whatever is in the work tree")
	return cmd
}
