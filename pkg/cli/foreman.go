package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"gitrig/pkg/control"
	"gitrig/pkg/fault"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

func foremanCommands(a *app) []*cobra.Command {
	return []*cobra.Command{mayICommand(a), gaugesCommand(a), freshCommand(a), pauseCommand(a), resumeCommand(a), serviceCommand(a)}
}

func mayICommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "may-i [SEAT]",
		Short: "Say whether work may start now: GO, or HOLD with the reason",
		Long: "Ask what the tick asks before each hand-over. With no seat, it asks whether a new ticket may start at any builder's desk;\n" +
			"inside a seat, it asks about that seat. GO exits 0. HOLD exits 3, and says when it lifts and what overrides it.",
		Example: "  gitrig may-i\n  gitrig may-i review-codex",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			l, actor, err := a.open()
			if err != nil {
				return err
			}
			name := ""
			if len(args) == 1 {
				name = args[0]
			} else if actor.IsSeat() {
				name = actor.Name
			}
			decision, err := gauges.MayI(l, name)
			if err != nil {
				return err
			}
			if err := a.show(decision, func() { a.say("%s", decision) }); err != nil || decision.Go() {
				return err
			}
			return exitStatus(fault.NotYet.ExitCode())
		},
	})
}

func gaugesCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "gauges",
		Short:   "Show each account's quota, each seat's context, the tokens used and the machine",
		Example: "  gitrig gauges",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			l, _, err := a.open()
			if err != nil {
				return err
			}
			panel, err := gauges.Read(l)
			if err != nil {
				return err
			}
			return a.show(panel, func() {
				a.showAccounts(panel)
				a.showSeatGauges(panel.Seats)
				a.showTokens(panel.Tokens)
				a.say("Host: load %s on %s, memory available %s, disk free %s",
					worded(panel.Host.Load, func(load float64) string { return fmt.Sprintf("%.1f", load) }),
					text.Count(panel.Host.Cores, "core"), worded(panel.Host.MemoryMB, inMegabytes), worded(panel.Host.DiskMB, inMegabytes))
			})
		},
	})
}

const unknownReading = "unknown"

// worded words a reading that may be unknown.
func worded[T any](reading *T, word func(T) string) string {
	if reading == nil {
		return unknownReading
	}
	return word(*reading)
}

func inMegabytes(n int64) string { return humanize.Comma(n) + " MB" }

func (a *app) showAccounts(panel gauges.Panel) {
	if len(panel.Accounts) == 0 {
		return
	}
	rows := [][]string{{"ACCOUNT", "WINDOW", "USED", "RESETS", "READ"}}
	for _, account := range panel.Accounts {
		for _, w := range account.Windows {
			read := "never"
			if w.AgeSeconds != nil {
				read = text.Age(time.Duration(*w.AgeSeconds)*time.Second) + " ago"
			}
			rows = append(rows, []string{
				account.Name, w.Name, worded(w.UsedPercent, func(used float64) string { return fmt.Sprintf("%.0f%%", used) }),
				worded(w.Resets, func(t time.Time) string { return foreman.When(t, panel.At) + ", in " + text.Age(t.Sub(panel.At)) }), read,
			})
		}
	}
	a.table(rows)
	for _, account := range panel.Accounts {
		if account.Decision.Account != "" {
			a.say("%s", account.Decision)
		}
	}
	a.say("")
}

func (a *app) showSeatGauges(seats []gauges.Seat) {
	rows := [][]string{{"SEAT", "ACCOUNT", "CONTEXT", "MODEL", "VERSION", "BILLING"}}
	for _, s := range seats {
		context := worded(s.ContextTokens, humanize.Comma)
		if s.ContextTokens != nil && s.ContextWindow != nil {
			context += " of " + humanize.Comma(*s.ContextWindow)
		}
		rows = append(rows, []string{
			s.Name, cmp.Or(s.Account, "none"), context, cmp.Or(s.Model, unknownReading), cmp.Or(s.Version, unknownReading), cmp.Or(s.Billing, unknownReading),
		})
	}
	a.table(rows)
	a.say("")
}

func (a *app) showTokens(tokens gauges.Tokens) {
	rows := [][]string{{"TOKENS", "USED", "CEILING"}}
	row := func(what string, used, most int64) {
		ceiling := "none"
		if most > 0 {
			ceiling = humanize.Comma(most)
		}
		rows = append(rows, []string{what, humanize.Comma(used), ceiling})
	}
	for _, date := range slices.Sorted(maps.Keys(tokens.Days)) {
		row(date, tokens.Days[date], tokens.DayCeiling)
	}
	if tokens.Today == 0 {
		row("today", 0, tokens.DayCeiling)
	}
	for _, name := range slices.Sorted(maps.Keys(tokens.Metered)) {
		row(name+" today", tokens.Metered[name], tokens.MeteredCeiling)
	}
	for _, id := range slices.Sorted(maps.Keys(tokens.Tickets)) {
		row("ticket "+id, tokens.Tickets[id], tokens.TicketCeiling)
	}
	a.table(rows)
	a.say("")
}

func freshCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "fresh SEAT",
		Short:   "Give an idle seat a blank session",
		Long:    "The seat keeps its ticket, its clone and its mail, and is briefed again from the store. A busy seat is refused.",
		Example: "  gitrig fresh build-claude",
		Args:    cobra.ExactArgs(1),
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, args []string) error {
			return a.sayIfDone(control.Freshen(cmd.Context(), l, args[0], a.step), "%s has a blank session.", args[0])
		}),
	}
}

func pauseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pause",
		Short:   "Stop all new turns and landings, until resume",
		Long:    "Turns that are running go on to their end. Mail waits. The pause outlasts a restart of the tick, `down` and a reboot.",
		Example: "  gitrig pause",
		Args:    cobra.NoArgs,
		RunE: a.operatorRuns(func(_ *cobra.Command, l *ledger.Ledger, _ []string) error {
			err := l.Update(ledger.Operator, func(c *ledger.Change) error {
				c.SetHold(ledger.Hold{Kind: ledger.Pause})
				return nil
			})
			if err == nil {
				a.say("The rig is paused: no turn and no landing starts until `gitrig resume`.")
			}
			return err
		}),
	}
}

func resumeCommand(a *app) *cobra.Command {
	var account string
	cmd := &cobra.Command{
		Use:     "resume",
		Short:   "Lift a pause, or try a held account again",
		Example: "  gitrig resume\n  gitrig resume --account claude    # after adding credit or changing plan",
		Args:    cobra.NoArgs,
		RunE: a.operatorRuns(func(cmd *cobra.Command, l *ledger.Ledger, _ []string) error {
			outcome := "The rig was not paused."
			var still *ledger.Hold
			err := l.Update(ledger.Operator, func(c *ledger.Change) (err error) {
				if cmd.Flags().Changed("account") {
					outcome = fmt.Sprintf("The readings and limits of %s are forgotten: its next turn brings new ones.", account)
					if err := c.Retry(account); err != nil {
						return err
					}
				} else if c.LiftHold(ledger.Pause) {
					outcome = "The pause is lifted."
				}
				still, err = c.Held()
				return err
			})
			if err != nil {
				return err
			}
			if a.say("%s", outcome); still != nil {
				a.say("But %s.", still)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&account, "account", "", "forget this `account`'s readings and limits, and leave a pause as it is")
	return cmd
}
