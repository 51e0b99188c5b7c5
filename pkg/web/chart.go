package web

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	template "github.com/DataDog/datadog-agent/pkg/template/html"
	"github.com/go-analyze/charts"

	"gitrig/pkg/audit"
)

// colours is how many the style sheet has for series, as the classes c0 and up.
const colours = 8

// ownColours gives each state and cause the same colour in every chart.
var ownColours = map[string]int{
	"open": 7, "ready": 7, "building": 0, "review": 3, "landing": 1, "parked": 2, "blocked": 6,
	"working": 0, "idle": 7, "quota": 2, "operator": 3, "gate": 1, "host": 5, "crash": 6,
}

// chart is a drawing with the text around it. The text is HTML, so it stays readable at any width.
type chart struct {
	SVG              template.HTML
	Top, Middle, Low string
	From, To         string
	Steps            []step
	Legend           []trace
}

// step is one column of a chart.
type step struct {
	Text string
	Gap  bool
}

// trace is one line, or one layer of the bars.
type trace struct {
	Label  string
	Colour int
	audit.Point
	values []*float64
}

func traceOf(label string, s audit.Series, pick func(audit.Point) *float64) trace {
	t := trace{Label: label, Point: s.Point}
	for _, point := range s.Points {
		t.values = append(t.values, pick(point))
	}
	return t
}

func tracesOf(reading audit.Reading) (traces []trace) {
	for _, s := range reading.Series {
		traces = append(traces, traceOf(s.Label, s, func(p audit.Point) *float64 { return p.Value }))
	}
	if len(traces) == 1 && traces[0].Label == "" && reading.Kind == audit.Spread {
		high := traceOf("p90", reading.Series[0], func(p audit.Point) *float64 { return p.P90 })
		high.Value, high.P90, traces[0].P90, traces[0].Label = high.P90, nil, nil, "median"
		traces = append(traces, high)
	}
	if len(traces) > colours {
		slices.SortStableFunc(traces, func(a, b trace) int { return cmp.Compare(orZero(b.Value), orZero(a.Value)) })
		if reading.Adds() {
			traces = append(traces[:colours-1], sumOf(traces[colours-1:]))
		}
	}
	_, builtin := audit.Define(reading.Name)
	for i, t := range traces {
		if own, has := ownColours[t.Label]; has && builtin {
			traces[i].Colour = own
		} else {
			traces[i].Colour = min(i, colours-1)
		}
	}
	return traces
}

func orZero(value *float64) float64 { return *cmp.Or(value, new(0.0)) }

func sumOf(traces []trace) trace {
	sum := trace{Label: fmt.Sprintf("%d others", len(traces)), values: make([]*float64, len(traces[0].values))}
	add := func(to **float64, value *float64) {
		if value != nil {
			*to = new(orZero(*to) + *value)
		}
	}
	for _, t := range traces {
		add(&sum.Value, t.Value)
		for i, value := range t.values {
			add(&sum.values[i], value)
		}
	}
	return sum
}

// draw returns nil for a reading that has nothing to draw.
func draw(report audit.Report, reading audit.Reading, unit string) (*chart, error) {
	traces := tracesOf(reading)
	c := &chart{From: timeLabel(report, 0), To: "now"}
	low, high, known := 0.0, 0.0, false
	for i := range report.Range.Steps {
		lines, stack := []string{timeLabel(report, i)}, 0.0
		for _, t := range traces {
			if value := t.values[i]; value != nil {
				if stack += *value; !reading.Adds() {
					stack = *value
				}
				low, high, known = min(low, stack), max(high, stack), true
				lines = append(lines, t.Label+"\t"+audit.Format(value, unit))
			}
		}
		gap := len(lines) == 1 && !report.Looked[i]
		if gap {
			lines = append(lines, "not watched")
		} else if len(lines) == 1 {
			lines = append(lines, "none")
		}
		c.Steps = append(c.Steps, step{strings.Join(lines, "\n"), gap})
	}
	if !known {
		return nil, nil
	}
	if high = roundUp(high, unit); low < 0 {
		low = -roundUp(-low, unit)
	}
	if reading.Adds() && !audit.IsMeasure(unit) && (high == 1 || high == 3) {
		high++ // so that the axis shows no half of a thing that is counted
	}
	c.Top, c.Middle, c.Low = audit.Format(&high, unit), audit.Format(new((high+low)/2), unit), audit.Format(&low, unit)
	if traces[0].Label != "" || len(traces) > 1 {
		c.Legend = traces
	}
	var err error
	c.SVG, err = paint(traces, reading.Adds(), low, high)
	return c, err
}

// timeLabel is in local time, but for whole days, which are UTC's.
func timeLabel(report audit.Report, step int) string {
	switch start := report.Start(step); {
	case report.Range.Step >= 24*time.Hour:
		return start.UTC().Format("2 Jan 2006")
	case report.Range.Length() > 24*time.Hour:
		return start.Local().Format("Mon 2 Jan 15:04")
	default:
		return start.Local().Format("Mon 15:04")
	}
}

// roundUp returns a top for the axis that is round, as is its half, in the unit in which it will be written.
func roundUp(value float64, unit string) float64 {
	scale := 1.0
	switch {
	case unit == audit.Percent && value <= 100:
		return 100
	case value < 1e-9:
		return 2
	case unit == audit.Hours && value < 1:
		return roundUp(value*3600, audit.Seconds) / 3600
	case unit == audit.Seconds:
		scale, _ = audit.TimeUnit(value)
	}
	power := scale * math.Pow(10, math.Floor(math.Log10(value/scale)))
	for _, round := range []float64{1, 2, 3, 4, 6, 8} {
		if round*power >= value*(1-1e-9) { // a sum of fractions may be a hair too high
			return round * power
		}
	}
	return 10 * power
}

// paint draws stacked bars or lines, with no axes. The blue of each colour is the number of its class.
func paint(traces []trace, stacked bool, low, high float64) (template.HTML, error) {
	scale := 1000 / (high - low) // the library draws nothing on a very short axis
	palette, data := charts.ThemeOption{}, make([][]float64, len(traces))
	for i, t := range traces {
		palette.SeriesColors = append(palette.SeriesColors, charts.Color{R: 1, G: 1, B: uint8(t.Colour), A: 255})
		for _, value := range t.values {
			if value == nil {
				data[i] = append(data[i], charts.GetNullValue())
			} else {
				data[i] = append(data[i], *value*scale)
			}
		}
	}
	theme := charts.MakeTheme(palette)
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 2000, Height: 600, Theme: theme})
	across := charts.CategoryAxisOption{Show: new(false), BoundaryGap: new(true)}
	up := []charts.ValueAxisOption{{Show: new(false), Min: new(low * scale), Max: new(high * scale), SplitLineShow: new(false), LabelCount: 3}}
	whole, noLegend := charts.Box{IsSet: true}, charts.LegendOption{Show: new(false)}
	var err error
	if stacked {
		err = painter.BarChart(charts.BarChartOption{
			Theme: theme, Padding: whole, Legend: noLegend, CategoryAxis: across, ValueAxis: up,
			SeriesList: charts.NewSeriesListBar(data), StackSeries: new(true), BarSize: 0.72,
		})
	} else {
		err = painter.LineChart(charts.LineChartOption{
			Theme: theme, Padding: whole, Legend: noLegend, XAxis: across, YAxis: up,
			SeriesList: charts.NewSeriesListLine(data), Symbol: charts.Symbol{Shape: charts.SymbolDot},
		})
	}
	if err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	return restyle(string(svg)), err
}

var inlineStyle = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`style="[^"]*"`) })

// restyle turns the library's inline styles, which the content policy forbids, into classes that follow the theme.
func restyle(svg string) template.HTML {
	svg = inlineStyle().ReplaceAllStringFunc(svg, func(style string) string {
		if _, colour, found := strings.Cut(style, "fill:rgb(1,1,"); found {
			return `class="fill c` + colour[:1] + `"`
		}
		if _, colour, found := strings.Cut(style, "stroke:rgb(1,1,"); found {
			return `class="stroke c` + colour[:1] + `"`
		}
		return `class="unseen"`
	})
	return template.HTML(strings.Replace(svg, "<svg ", `<svg preserveAspectRatio="none" aria-hidden="true" `, 1))
}
