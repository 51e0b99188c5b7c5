package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gitrig/pkg/git"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func diffOf(ctx context.Context, l *ledger.Ledger, t *ticket.Ticket) (string, error) {
	live, err := l.Live()
	if err != nil {
		return "", err
	}
	view, err := l.View()
	if err != nil {
		return "", err
	}
	return landing.Diff(ctx, l.Home, live, view, t)
}

// gating is a ticket's gate runs, with the end of the last one's log.
type gating struct {
	runs []landing.GateRun
	log  string
}

func gatingOf(l *ledger.Ledger, t *ticket.Ticket) (g gating, err error) {
	const logBytes = 256 << 10
	view, err := l.View()
	if err != nil {
		return g, err
	}
	if g.runs, err = landing.GateRuns(view, t); len(g.runs) > 0 {
		g.log = ansi.Strip(landing.EndOfLog(g.runs[len(g.runs)-1].Log, logBytes)) // test runners colour their output
	}
	return g, err
}

func describeGating(d *document, g gating) {
	if len(g.runs) == 0 {
		d.text(d.dim, "The gate has not run on it.")
		return
	}
	for _, run := range slices.Backward(g.runs) {
		d.item(d.dim.of(dotted(when(run.Started), git.Short(run.Commit)))+" ", d.strong, run.Outcome())
	}
	d.section("The last run's log")
	d.verbatim("", d.plain, g.log)
	d.text(d.dim, g.runs[len(g.runs)-1].Log)
}

// maxDiffLines keeps a generated file from making the view slow.
const maxDiffLines = 10_000

func describeDiff(d *document, diff string) {
	if diff == "" {
		d.text(d.dim, "It has no submitted commit.")
	}
	shown, inHunk := 0, false
	for line := range strings.Lines(diff) {
		if shown++; shown > maxDiffLines {
			d.text(d.warn, fmt.Sprintf("… and %s.", text.Count(strings.Count(diff, "\n")-maxDiffLines, "more line")))
			return
		}
		st := d.plain
		switch {
		case strings.HasPrefix(line, "diff "):
			st, inHunk = d.strong, false
		case strings.HasPrefix(line, "@@"):
			st, inHunk = d.accent, true
		case !inHunk:
			st = d.dim
		case line[0] == '+':
			st = d.good
		case line[0] == '-':
			st = d.bad
		}
		d.verbatim("", st, line)
	}
}
