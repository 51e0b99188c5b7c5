package audit

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

func exact(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}

// WriteCSV writes a row for each step of each series. A gap is an empty cell.
func (r Report) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"time", "name", "label", "unit", "value", "p90", "count"}) // Error reports any failure
	for _, number := range r.Numbers {
		for _, s := range number.Series {
			label := s.Label
			if strings.IndexAny(label, "=+-@") == 0 {
				label = "'" + label // or a spreadsheet would take it for a formula
			}
			for step, point := range s.Points {
				_ = out.Write([]string{r.Start(step).UTC().Format(time.RFC3339), number.Name, label, number.Unit,
					exact(point.Value), exact(point.P90), strconv.FormatInt(point.Count, 10)})
			}
		}
	}
	out.Flush()
	return out.Error()
}

// WritePrometheus writes each number over the report's range as a gauge, in the text format. A gap is left out.
func (r Report) WritePrometheus(w io.Writer, probes []Probe) error {
	var out strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	family := func(name, help string) {
		fmt.Fprintf(&out, "# HELP gitrig_%s %s\n# TYPE gitrig_%[1]s gauge\n", name, help)
	}
	sample := func(name string, value *float64, labels ...string) {
		var pairs []string
		for i := 0; i < len(labels); i += 2 {
			if labels[i+1] != "" {
				pairs = append(pairs, labels[i]+`="`+escape.Replace(labels[i+1])+`"`)
			}
		}
		if len(pairs) > 0 {
			name += "{" + strings.Join(pairs, ",") + "}"
		}
		if value != nil {
			fmt.Fprintf(&out, "gitrig_%s %s\n", name, exact(value))
		}
	}
	for _, number := range r.Numbers {
		d, builtin := Define(number.Name)
		name, over := number.Name, r.Range.Name
		if !builtin {
			name = "probed_" + name // so that it can never take the name of another
		} else if IsMeasure(d.Unit) && !strings.HasSuffix(name, d.Unit) {
			name += "_" + d.Unit
		}
		if d.Kind == Level {
			over = ""
		}
		family(name, d.Help)
		for _, s := range number.Series {
			stat := ""
			if d.Kind == Spread {
				stat = "median"
			}
			sample(name, s.Value, cmp.Or(d.By, "label"), s.Label, "range", over, "stat", stat)
			sample(name, s.P90, cmp.Or(d.By, "label"), s.Label, "range", over, "stat", "p90")
		}
	}
	family("probe_failing", "1 if the probe's last run failed.")
	for _, probe := range probes {
		failing := 0.0
		if probe.Error != "" {
			failing = 1
		}
		sample("probe_failing", &failing, "probe", probe.Name)
	}
	if family("last_pass_timestamp_seconds", "When the auditor last made a pass."); !r.Pass.IsZero() {
		sample("last_pass_timestamp_seconds", new(float64(r.Pass.Unix())))
	}
	_, err := io.WriteString(w, out.String())
	return err
}
