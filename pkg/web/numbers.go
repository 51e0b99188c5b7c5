package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/clock"
)

type numbersView struct {
	audit.Report
	Ranges []audit.Range
	Stale  bool
	Groups []group
	Probes []audit.Probe
}

type group struct {
	Title string
	Cards []card
}

// card is one entry of numbers.json, with its reading.
type card struct {
	audit.Shown
	Help  string
	Value *float64
	// Partial is set if the value leaves out what is unknown.
	Partial bool
	Suffix  string
	At      time.Time
	Goal    string
	// Verdict is the tone of the goal: met, missed or unknown.
	Verdict string
	Chart   *chart
}

func (s *Server) report(r *request) (audit.Report, error) {
	over, err := audit.ParseRange(r.URL.Query().Get("range"))
	if err != nil {
		return audit.Report{}, err
	}
	return withNumbers(s, r, func(numbers *audit.Store) (audit.Report, error) {
		return numbers.Report(r.Context(), over, clock.Now())
	})
}

func (s *Server) numbers(r *request) error {
	report, reportErr := s.report(r)
	live, liveErr := s.state.Live()
	if err := cmp.Or(reportErr, liveErr); err != nil {
		return err
	}
	shown, faults := audit.ReadShown(live.Dir)
	probes, probesErr := audit.Probes(s.home)
	v := numbersView{Report: report, Ranges: audit.Ranges, Stale: clock.Now().Sub(report.Pass) > audit.Stale, Probes: probes}
	for _, entry := range shown {
		c, err := cardOf(entry, report)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(v.Groups, func(g group) bool { return g.Title == entry.Group })
		if at < 0 {
			at, v.Groups = len(v.Groups), append(v.Groups, group{Title: entry.Group})
		}
		v.Groups[at].Cards = append(v.Groups[at].Cards, c)
	}
	return s.render(r, screen{Template: "numbers", Title: "Numbers", Section: "numbers", Trouble: cmp.Or(faults.Err(), probesErr), Data: v})
}

func cardOf(shown audit.Shown, report audit.Report) (c card, err error) {
	reading := report.Number(shown.Name).Only(shown.Labels...)
	definition, _ := audit.Define(shown.Name)
	c = card{Shown: shown, Help: definition.Help, Value: reading.Value, Partial: reading.Partial, At: reading.At, Verdict: calm}
	if !audit.IsMeasure(shown.Unit) {
		c.Suffix = shown.Unit
	}
	if c.Suffix == definition.Unit && audit.Format(c.Value, "") == "1" {
		c.Suffix = strings.TrimSuffix(c.Suffix, "s")
	}
	if reading.Kind == audit.Spread {
		c.Suffix = strings.TrimPrefix(c.Suffix+", median", ", ")
	}
	switch least, most := audit.Format(shown.Target.AtLeast, shown.Unit), audit.Format(shown.Target.AtMost, shown.Unit); {
	case shown.Target.AtLeast != nil && shown.Target.AtMost != nil:
		c.Goal = least + " to " + most
	case shown.Target.AtLeast != nil:
		c.Goal = "≥ " + least
	case shown.Target.AtMost != nil:
		c.Goal = "≤ " + most
	}
	if c.Goal != "" && reading.Kind == audit.Sum {
		c.Goal += " a day"
	}
	if met, known := shown.Target.Met(reading, max(report.Watched, audit.Interval)); known && met {
		c.Verdict = good
	} else if known {
		c.Verdict = bad
	}
	c.Chart, err = draw(report, reading, shown.Unit)
	return c, err
}

func (s *Server) numbersCSV(r *request) error {
	report, err := s.report(r)
	if err != nil {
		return err
	}
	r.reply.Header().Set("Content-Type", "text/csv; charset=utf-8")
	r.reply.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="gitrig-%s.csv"`, report.Range.Name))
	return report.WriteCSV(r.reply)
}

func (s *Server) metrics(r *request) error {
	report, reportErr := s.report(r)
	probes, probesErr := audit.Probes(s.home)
	if err := cmp.Or(reportErr, probesErr); err != nil {
		return err
	}
	r.reply.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	return report.WritePrometheus(r.reply, probes)
}
