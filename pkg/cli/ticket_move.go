package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"gitrig/pkg/control"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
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
			func(on ledger.On, text string) ledger.Request { return ledger.Reject{On: on, Reason: text} }, checkWasShown),
		a.move("close ID TEXT|-", "End a ticket that needs no commit; a desk's close is reviewed", "k3f9xq 'Already fixed on main'", cobra.ExactArgs(2),
			func(on ledger.On, text string) ledger.Request { return ledger.Close{On: on, Reason: text} }, seat.CheckNothingToSubmit),
		handoff,
		a.move("cancel ID [TEXT]", "End a ticket without its work", "k3f9xq", cobra.RangeArgs(1, 2),
			func(on ledger.On, text string) ledger.Request { return ledger.Cancel{On: on, Reason: text} }),
		a.move("reopen ID", "Resume a parked ticket, or put an ended one back in the queue", "k3f9xq", cobra.ExactArgs(1),
			func(on ledger.On, _ string) ledger.Request { return ledger.Reopen{On: on} }),
	}
}

// cloneCheck refuses a move that a seat's own clone shows to be a mistake.
type cloneCheck func(ctx context.Context, l *ledger.Ledger, name string, t ticket.Summary) error

func checkWasShown(_ context.Context, l *ledger.Ledger, name string, t ticket.Summary) error {
	if t.State != ticket.Review || !t.HeldBy(name) {
		return nil // the ticket's own rules have the better answer
	}
	return seat.CheckCloneIsOn(l.Home, name, t)
}

// move builds a verb whose arguments are a ticket and perhaps one text.
func (a *app) move(use, short, example string, args cobra.PositionalArgs, request func(ledger.On, string) ledger.Request, checks ...cloneCheck) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: args}
	cmd.Example = "  gitrig ticket " + cmd.Name() + " " + example
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		text := append(args, "")[1]
		if text == "-" {
			if text, err = a.readFile("standard input", text); err != nil {
				return err
			}
		}
		for _, check := range checks {
			if err := a.checkOwnClone(cmd.Context(), args[0], check); err != nil {
				return err
			}
		}
		return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request { return request(on, text) })
	}
	return cmd
}

// checkOwnClone runs a check inside a seat. The operator is taken at their word.
func (a *app) checkOwnClone(ctx context.Context, id string, check cloneCheck) error {
	if insideSeat() == "" {
		return nil
	}
	l, _, t, err := a.ticket(id)
	if err != nil {
		return err
	}
	return check(ctx, l, insideSeat(), t.Summary)
}

func ticketApprove(a *app) *cobra.Command {
	var commit string
	cmd := a.move("approve ID", "Pass a submission on to landing", "k3f9xq", cobra.ExactArgs(1), func(on ledger.On, _ string) ledger.Request {
		request := ledger.Approve{On: on, Commit: commit}
		if a.isOperator() {
			return landing.OperatorApproval{Approve: request}
		}
		return request
	}, checkWasShown)
	cmd.Flags().StringVar(&commit, "commit", "", "refuse unless this is the submitted `commit`")
	return cmd
}

// prepareClaimed readies a seat's clone for a ticket. That can run the project's set-up, which a Ctrl-C does not reach.
func (a *app) prepareClaimed(cmd *cobra.Command, l *ledger.Ledger, name, id string) error {
	ctx, stop := undoable(cmd)
	defer stop()
	ready, err := seat.PrepareClaimed(ctx, l, name, id)
	if ready.StaleSubmodules {
		a.progress("%s", mail.StaleSubmodules)
	}
	return err
}

func ticketClaim(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "claim ID",
		Short: "Take a ticket that no one holds",
		Long: "Take a ticket that no one holds. Of several who claim at once, exactly one wins and the rest exit 4.\n" +
			"Inside a seat, or with --as while the rig is down, the seat's clone is made ready for the ticket if it has one that is free.",
		Example: "  gitrig ticket claim k3f9xq --as build-claude",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			prepare, occupying, err := claimantPrepares(l, actor, args[0])
			if err != nil {
				return err
			}
			reply, err := l.Do(cmd.Context(), actor, ledger.Claim{On: ledger.On{ID: args[0]}, Knowing: prepare && !actor.ByOperator})
			if err == nil && prepare {
				err = a.prepareClaimed(cmd, l, actor.Name, reply.ID)
			}
			if err != nil {
				return err
			}
			if a.say("%s", reply.Text); occupying != "" {
				a.progress("The clone stays on ticket %s. Once that is finished, claim %s again or wait to be handed it.", occupying, reply.ID)
			}
			return nil
		},
	}
}

// claimantPrepares reports whether a claim makes the seat's clone ready itself, or else which ticket is in its way.
// For the operator, a running tick does it.
func claimantPrepares(l *ledger.Ledger, actor ledger.Actor, id string) (prepare bool, occupying string, err error) {
	if !actor.IsSeat() || !seat.HasClones(l.Home, actor.Name) {
		return false, "", nil
	}
	if _, up := control.Wanted(l.Home); up && actor.ByOperator {
		return false, "", nil
	}
	view, err := l.View()
	if err != nil {
		return false, "", err
	}
	t, err := view.Ticket(id)
	if err != nil {
		return false, "", err
	}
	occupying, err = seat.Occupying(l.Home, view, actor.Name, t.Summary)
	return occupying == "", occupying, err
}

func ticketSubmit(a *app) *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:   "submit ID",
		Short: "Push your work on a ticket and put it up for review",
		Long: "Push your work on a ticket and put it up for review. A seat submits the HEAD of its clone, and the operator\n" +
			"that of the repository in the working directory. With --as it is the seat's clone, or the working directory\n" +
			"if the seat has none. Uncommitted changes are refused.",
		Example: "  gitrig ticket submit k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			t, err := l.Ticket(args[0])
			if err != nil {
				return err
			}
			on := handedOver(l, actor, t.Summary)
			if err := t.CheckSubmitter(ticket.Actor{Name: actor.Name, Claim: on.Claim}); err != nil {
				return err
			}
			if actor.InSeat() {
				if err := seat.CheckCloneIsOn(l.Home, actor.Name, t.Summary); err != nil {
					return err
				}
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
			return a.sayIfDone(err, "%s", reply.Text)
		},
	}
	cmd.Flags().StringVar(&revision, "commit", "", "submit this `commit` instead, whatever is in the work tree")
	return cmd
}
