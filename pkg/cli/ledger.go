package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/node"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// open opens the rig's STATE and works out who is acting.
func (a *app) open() (*ledger.Ledger, ledger.Actor, error) {
	h, err := a.home()
	if err != nil {
		return nil, ledger.Actor{}, err
	}
	l, err := a.openAt(h)
	if err != nil {
		return nil, ledger.Actor{}, err
	}
	actor, err := a.actor(l)
	return l, actor, err
}

func (a *app) openAt(h home.Rig) (*ledger.Ledger, error) {
	if err := node.Follow(context.Background()); err != nil {
		return nil, err
	}
	return ledger.Open(h, func(warning string) { a.progress("gitrig: %s", warning) })
}

// openAsOperator is open for the commands that no seat may run.
func (a *app) openAsOperator(cmd *cobra.Command) (*ledger.Ledger, error) {
	h, err := a.operatorHome(cmd)
	if err != nil {
		return nil, err
	}
	return a.openAt(h)
}

// operatorRuns makes the body of a command that only the operator may run.
func (a *app) operatorRuns(run func(cmd *cobra.Command, l *ledger.Ledger, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		l, err := a.openAsOperator(cmd)
		if err != nil {
			return err
		}
		return run(cmd, l, args)
	}
}

func (a *app) actor(l *ledger.Ledger) (ledger.Actor, error) {
	switch inside := insideSeat(); {
	case inside != "" && a.as != "":
		return ledger.Actor{}, fault.Refused.Errorf("--as is the operator's: inside %s, every command acts as %[1]s", inside)
	case inside != "" && !(ledger.Actor{Name: inside}).IsSeat():
		return ledger.Actor{}, fault.Refused.Errorf("GITRIG_SEAT=%s does not name a seat", inside)
	case inside != "":
		return ledger.Actor{Name: inside}, nil
	case a.as == "":
		return ledger.Operator, nil
	}
	live, err := l.Live()
	if err != nil {
		return ledger.Actor{}, err
	}
	row, err := live.Seat(a.as)
	return ledger.Actor{Name: row.Name, ByOperator: true}, err
}

// view opens STATE for reading, as it is now or, if at is set, as it was then.
func (a *app) view(at string) (*ledger.Ledger, ledger.View, error) {
	l, _, err := a.open()
	if err != nil {
		return nil, ledger.View{}, err
	}
	if at == "" {
		view, err := l.View()
		return l, view, err
	}
	when, err := parseTime("--at", at)
	if err != nil {
		return nil, ledger.View{}, err
	}
	view, err := l.At(when)
	return l, view, err
}

// ticket reads one ticket, and returns the view that it came from.
func (a *app) ticket(id string) (*ledger.Ledger, ledger.View, *ticket.Ticket, error) {
	l, view, err := a.view("")
	if err != nil {
		return nil, view, nil, err
	}
	t, err := view.Ticket(id)
	return l, view, t, err
}

// do applies a request as the actor.
func (a *app) do(cmd *cobra.Command, request ledger.Request) (ledger.Reply, error) {
	l, actor, err := a.open()
	if err != nil {
		return ledger.Reply{}, err
	}
	return l.Do(cmd.Context(), actor, request)
}

// doOn applies a request about one ticket, and says where the ticket now is.
func (a *app) doOn(cmd *cobra.Command, id string, request func(ledger.On) ledger.Request) error {
	l, actor, err := a.open()
	if err != nil {
		return err
	}
	on := ledger.On{ID: id}
	if actor.InSeat() {
		t, err := l.Ticket(id)
		if err != nil {
			return err
		}
		on = handedOver(l, actor, t.Summary)
	}
	reply, err := l.Do(cmd.Context(), actor, request(on))
	return a.sayIfDone(err, "%s", reply.Text)
}

// handedOver names a ticket together with the claim under which a seat's clone was made ready for it.
func handedOver(l *ledger.Ledger, actor ledger.Actor, t ticket.Summary) ledger.On {
	on := ledger.On{ID: t.ID}
	if !actor.InSeat() {
		return on
	}
	if claim := seat.ClaimOf(l.Home, actor.Name, t.Project); claim.Ticket == t.ID {
		on.Claim = claim.Number
	}
	return on
}
