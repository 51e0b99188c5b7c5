package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/attention"
	"gitrig/pkg/audit"
	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

func metricsCommands(a *app) []*cobra.Command {
	return []*cobra.Command{auditCommand(a), digestCommand(a), webCommand(a), tokenCommand(a)}
}

// afterPass runs a pass of the auditor, and then hands the fresh numbers to use.
func (a *app) afterPass(cmd *cobra.Command, use func(context.Context, *ledger.Ledger, *audit.Store, audit.Outcome) error) error {
	state, err := a.openAsOperator(cmd)
	if err != nil {
		return err
	}
	ctx, stop := undoable(cmd)
	defer stop()
	numbers, err := audit.Open(ctx, state.Home)
	if err != nil {
		return err
	}
	defer numbers.Close()
	outcome, err := numbers.Pass(ctx, state, clock.Now)
	if err != nil {
		return err
	}
	for _, warning := range outcome.Warnings {
		a.progress("not counted: %s", warning)
	}
	return use(ctx, state, numbers, outcome)
}

func auditCommand(a *app) *cobra.Command {
	var over string
	var asCSV, quiet bool
	cmd := a.withJSON(&cobra.Command{
		Use:     "audit [--range 24h] [--csv]",
		Short:   "Bring the rig's numbers up to date, and show them",
		Long:    "Run a pass of the auditor now, as the tick does every five minutes, and show each number. A dash is a gap, not a zero.",
		Example: "  gitrig audit\n  gitrig audit --range 30d --csv > month.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			span, err := audit.ParseRange(over)
			if err != nil {
				return err
			}
			return a.afterPass(cmd, func(ctx context.Context, _ *ledger.Ledger, numbers *audit.Store, outcome audit.Outcome) error {
				if quiet {
					return nil
				}
				report, err := numbers.Report(ctx, span, outcome.At)
				if err != nil {
					return err
				}
				if asCSV {
					return report.WriteCSV(a.stdout)
				}
				return a.show(struct {
					audit.Report
					audit.Outcome
				}{report, outcome}, func() { a.showNumbers(report, outcome.Probes) })
			})
		},
	})
	cmd.Flags().StringVar(&over, "range", "24h", "how far back to show: 3h, 24h, 7d, 30d or 1y")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print each step of each number as CSV")
	cmd.Flags().BoolVar(&quiet, "quiet", false, "make the pass, and show nothing")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "quiet")
	return cmd
}

// unmetered labels the tokens that cannot be known.
const unmetered = "command seats"

func (a *app) showNumbers(report audit.Report, probes []audit.Probe) {
	rows := [][]string{{"NUMBER", "", "LAST " + strings.ToUpper(report.Range.Name), "P90"}}
	for _, number := range report.Numbers {
		if len(number.Series) == 0 && (!number.Partial || number.Kind != audit.Sum) {
			rows = append(rows, []string{number.Name, "", audit.Format(number.Value, number.Unit), ""})
		}
		for _, s := range number.Series {
			row := []string{number.Name, s.Label, audit.Format(s.Value, number.Unit), ""}
			if s.P90 != nil {
				row[3] = audit.Format(s.P90, number.Unit)
			}
			rows = append(rows, row)
		}
		if number.Partial && number.Kind == audit.Sum {
			rows = append(rows, []string{number.Name, unmetered, "unknown", ""})
		}
	}
	a.table(rows)
	a.showFailing(probes)
}

func (a *app) showFailing(probes []audit.Probe) {
	for _, probe := range probes {
		if probe.Error != "" {
			a.say("Probe %s is failing: %s", probe.Name, probe.Error)
		}
	}
}

// maxDigest bounds the walk through the journal.
const maxDigest = 31 * 24 * time.Hour

func digestCommand(a *app) *cobra.Command {
	var since time.Duration
	cmd := a.withJSON(&cobra.Command{
		Use:     "digest [--since 24h]",
		Short:   "Print the morning's page: landed, failed, waiting on you, spent, and hours lost",
		Example: "  gitrig digest\n  gitrig digest --since 10h",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if since <= 0 || since > maxDigest {
				return fault.Invalid.Errorf("--since %s is out of range: give a time above zero and up to %.0fh, or use `gitrig audit --range 1y`", since, maxDigest.Hours())
			}
			return a.afterPass(cmd, func(ctx context.Context, state *ledger.Ledger, numbers *audit.Store, outcome audit.Outcome) error {
				view, err := state.View()
				if err != nil {
					return err
				}
				digest, err := numbers.Digest(ctx, view, since, outcome.At)
				if err != nil {
					return err
				}
				waiting, err := attention.NeedsYou(state)
				if err != nil {
					return err
				}
				return a.show(struct {
					audit.Digest
					Waiting []attention.Item `json:"waiting_on_you"`
				}{digest, waiting}, func() { a.showDigest(state.Home.Name, digest, waiting, outcome.At) })
			})
		},
	})
	durationFlag(cmd, &since, "since", 24*time.Hour, "how far back to look")
	return cmd
}

// digestRows is the most lines that a part of the digest has, so that it stays a page.
const digestRows = 15

func (a *app) showDigest(name string, d audit.Digest, waiting []attention.Item, now time.Time) {
	part := func(title, total string, rows [][]string) {
		a.say("\n%s: %s", title, total)
		if more := len(rows) - digestRows; more > 0 {
			rows = append(rows[:digestRows], []string{"", "…", fmt.Sprintf("and %d more, which --json lists", more)})
		}
		a.table(rows)
	}
	var landed, failed, asks [][]string
	for _, event := range d.Landed {
		landed = append(landed, []string{"", event.Ticket, text.Clip(event.Title, 70)})
	}
	for _, event := range d.Failed {
		failed = append(failed, []string{"", event.Ticket, text.Clip(event.Title, 40), string(event.State), text.Clip(event.Text, 80)})
	}
	for _, item := range waiting {
		asks = append(asks, []string{"", string(item.Kind), item.Ticket, text.Age(now.Sub(item.Since)), text.Clip(item.Headline(), 100)})
	}
	a.say("%s, since %s", name, d.From.Local().Format("Mon 2 Jan 15:04 MST"))
	part("Landed", fmt.Sprint(len(landed)), landed)
	part("Failed", fmt.Sprint(len(failed)), failed)
	part("Waiting on you", fmt.Sprint(len(asks)), asks)
	spent, byProvider := "unknown", seriesRows(d.Tokens, "tokens")
	if d.Tokens.Value != nil {
		spent = audit.Format(d.Tokens.Value, "") + " tokens"
	}
	if d.Tokens.Partial {
		byProvider = append(byProvider, []string{"", unmetered, "unknown"})
	}
	part("Spent", spent, append(byProvider, seriesRows(d.Quota, "of the quota")...))
	part("Hours lost", audit.Format(d.HoursLost.Value, audit.Hours)+" of the seats' "+audit.Format(d.Hours.Value, audit.Hours), seriesRows(d.HoursLost, ""))
	if d.UnwatchedHours > audit.Stale.Hours() {
		a.say("  The rig was not running for %s, which is not counted.", audit.Format(&d.UnwatchedHours, audit.Hours))
	}
	a.showFailing(d.FailingProbes)
}

func seriesRows(reading audit.Reading, suffix string) (rows [][]string) {
	for _, s := range reading.Series {
		rows = append(rows, []string{"", s.Label, audit.Format(s.Value, reading.Unit) + " " + suffix})
	}
	return rows
}
