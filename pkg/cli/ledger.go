package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/node"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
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

const atUsage = "as it was at this `time`: 2h (ago), '2027-01-31 22:00' or RFC 3339"

func parseTime(flag, value string) (time.Time, error) {
	if ago, err := time.ParseDuration(strings.TrimSuffix(value, " ago")); err == nil {
		return clock.Now().Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if when, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fault.Invalid.Errorf("%s %q is not a time: write 2h for two hours ago, '2027-01-31 22:00', or RFC 3339", flag, value)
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
	on, err := handedOver(l, actor, id)
	if err != nil {
		return err
	}
	reply, err := l.Do(cmd.Context(), actor, request(on))
	if err == nil {
		a.say("%s", reply.Text)
	}
	return err
}

// handedOver names a ticket together with the claim under which a seat's clone was made ready for it.
func handedOver(l *ledger.Ledger, actor ledger.Actor, id string) (ledger.On, error) {
	if !actor.IsSeat() || actor.ByOperator {
		return ledger.On{ID: id}, nil
	}
	t, err := l.Ticket(id)
	if err != nil {
		return ledger.On{}, err
	}
	on := ledger.On{ID: t.ID}
	if claim := seat.ClaimOf(l.Home, actor.Name, t.Project); claim.Ticket == t.ID {
		on.Claim = claim.Number
	}
	return on, nil
}

// readText returns an argument, or standard input, byte for byte, if it is "-".
func (a *app) readText(argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := io.ReadAll(io.LimitReader(a.stdin, ticket.MaxText+1))
	return string(data), err
}

// readFile returns the text of a file that a person saved, or of standard input for "-".
func (a *app) readFile(flag, path string) (string, error) {
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fault.Invalid.Errorf("%s: %w", flag, err)
		}
		defer file.Close()
		source = file
	}
	// UTF-16 takes twice the bytes.
	saved, err := io.ReadAll(io.LimitReader(source, 2*ticket.MaxText+4))
	if err == nil {
		saved, err = text.Decode(saved)
	}
	if err != nil {
		return "", fault.Invalid.Errorf("%s: %w", flag, err)
	}
	return strings.ReplaceAll(string(saved), "\r\n", "\n"), nil
}
