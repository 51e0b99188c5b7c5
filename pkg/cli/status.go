package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gitrig/pkg/clock"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/host"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

func statusCommand(a *app) *cobra.Command {
	var at string
	cmd := a.withJSON(&cobra.Command{
		Use:     "status",
		Short:   "Show the tick, each seat, the queue, and the reason for every wait",
		Example: "  gitrig status\n  gitrig status --at '2027-01-31 03:00'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			l, view, err := a.view(at)
			if err != nil {
				return err
			}
			live, err := l.Live()
			if err != nil {
				return err
			}
			survey := seat.Survey
			if at != "" {
				survey = seat.SurveyStored
			}
			overview, err := survey(l.Home, live, view)
			if err != nil {
				return err
			}
			return a.show(overview, func() {
				if a.printOverview(overview, at); at == "" && insideSeat() == "" {
					a.remindToInstall(cmd.Context(), l.Home)
				}
			})
		},
	})
	cmd.Flags().StringVar(&at, "at", "", atUsage)
	return cmd
}

func (a *app) printOverview(o seat.Overview, at string) {
	age := text.Age(time.Duration(o.Tick.AgeSeconds * float64(time.Second)))
	switch {
	case at != "":
		a.say("%s at %s, as git has it", o.Rig, at)
	case o.Tick.PID != 0:
		a.say("%s is up: the tick (pid %d) last ran %s ago", o.Rig, o.Tick.PID, age)
	case o.Tick.AgeSeconds > 0:
		a.say("%s is down: the tick last ran %s ago, and `gitrig up` starts it", o.Rig, age)
	default:
		a.say("%s is down: the tick has never run, and `gitrig up` starts it", o.Rig)
	}
	if o.Tick.Trouble != "" {
		a.say("The tick's last pass failed: %s", o.Tick.Trouble)
	}
	if o.Hold != nil {
		a.say("Held since %s: %s", stamp(o.Hold.Since), o.Hold)
	}
	a.say("")
	a.printSeats(o.Seats)
	var counts []string
	for _, queue := range []string{"ready", "blocked", "building", "review", "landing", "parked"} {
		if n := o.Tickets[queue]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", queue))
		}
	}
	a.say("\nTickets: %s", cmp.Or(strings.Join(counts, ", "), "none unfinished"))
	const shownWaits = 20
	for _, wait := range o.Waits[:min(shownWaits, len(o.Waits))] {
		a.say("  %s: %s", cmp.Or(wait.Ticket, wait.Project, o.Rig), text.Line(wait.Reason))
	}
	if more := len(o.Waits) - shownWaits; more > 0 {
		a.say("  and %d more, which --json lists", more)
	}
	if len(o.Notices) > 0 {
		a.say("\nNotices:")
	}
	for _, n := range o.Notices {
		a.say("  %s  %s", stamp(n.Raised), text.Line(n.Text))
	}
}

func (a *app) printSeats(seats []seat.Status) {
	rows := [][]string{{"SEAT", "STATE", "FOR", "TICKET", "REASON"}}
	for _, s := range seats {
		var age string
		var notes []string
		if !s.Since.IsZero() {
			age = text.Age(clock.Now().Sub(s.Since))
		}
		if s.Reason != "" {
			notes = append(notes, s.Reason)
		}
		if s.Node != "" {
			notes = append(notes, "on node "+s.Node)
		}
		if s.Mail > 0 {
			notes = append(notes, fmt.Sprintf("%s pending, the oldest for %s", text.Count(s.Mail, "message"), text.Age(clock.Now().Sub(s.MailSent))))
		}
		if s.Pending != "" {
			notes = append(notes, "pending until its next safe point: new "+s.Pending)
		}
		rows = append(rows, []string{s.Name, string(s.State), age, s.Ticket, strings.Join(notes, "; ")})
	}
	a.table(rows)
}

// pane finds the pane of a seat in the table.
func (a *app) pane(ctx context.Context, name string) (host.Host, string, error) {
	if door.Confined() {
		return nil, "", fault.Refused.Errorf("a confined seat cannot see into panes: `gitrig status` shows what each seat is doing")
	}
	l, _, err := a.open()
	if err != nil {
		return nil, "", err
	}
	live, err := l.Live()
	if err != nil {
		return nil, "", err
	}
	row, err := live.Seat(name)
	if err != nil {
		return nil, "", err
	}
	return seat.PaneOf(ctx, l.Home, row.Name)
}

func peekCommand(a *app) *cobra.Command {
	var history int
	cmd := a.withJSON(&cobra.Command{
		Use:     "peek SEAT",
		Short:   "Print what a seat's screen shows",
		Example: "  gitrig peek build-claude --history 200",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			panes, id, err := a.pane(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			screen, err := panes.Screen(cmd.Context(), id, max(history, 0))
			if err != nil {
				return err
			}
			return a.show(screen, func() { a.say("%s", strings.Trim(screen.Text, "\n")) })
		},
	})
	cmd.Flags().IntVar(&history, "history", 20, "also this many `lines` that have scrolled off")
	return cmd
}

func attachCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "attach SEAT",
		Short:   "Join a seat's terminal; Ctrl-Z leaves it running",
		Example: "  gitrig attach plan-orchestrator",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.operatorOnly(cmd); err != nil {
				return err
			}
			panes, id, err := a.pane(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if !term.IsTerminal(int(os.Stdin.Fd())) {
				return fault.Invalid.Errorf("attach needs a terminal: `gitrig peek %s` prints the screen without one", args[0])
			}
			attach, err := panes.Attach(cmd.Context(), id)
			if err != nil {
				return err
			}
			return attach.Run()
		},
	}
}
