package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
)

// Range is a stretch of time that ends now, cut into equal steps.
type Range struct {
	Name  string
	Step  time.Duration
	Steps int
}

// Ranges lists the ranges that have names.
var Ranges = []Range{{"3h", Interval, 36}, {"24h", time.Hour, 24}, {"7d", 6 * time.Hour, 28}, {"30d", day, 30}, {"1y", week, 53}}

// ParseRange finds a range by its name. The default is a day.
func ParseRange(name string) (Range, error) {
	var names []string
	for _, r := range Ranges {
		if strings.EqualFold(r.Name, cmp.Or(name, "24h")) {
			return r, nil
		}
		names = append(names, r.Name)
	}
	return Range{}, fault.Invalid.Errorf("%q is not a range: use one of %s", name, strings.Join(names, ", "))
}

// Last returns the shortest range that covers a length of time, at the finest grain that is kept so long.
func Last(length time.Duration, now time.Time) Range {
	i := slices.IndexFunc(grains, func(g grain) bool { return g.keeps(now.Add(-length).Truncate(g.length), now) })
	step := grains[i].length
	return Range{Name: length.String(), Step: step, Steps: int(now.Truncate(step).Sub(now.Add(-length).Truncate(step))/step) + 1}
}

// Length is the time that the range covers.
func (r Range) Length() time.Duration { return r.Step * time.Duration(r.Steps) }

// grain returns the coarsest that divides a step.
func (r Range) grain() (length time.Duration) {
	for _, g := range grains {
		if r.Step%g.length == 0 {
			length = g.length
		}
	}
	return length
}

// Report is every number over one range. A nil value is a gap: nothing is known.
type Report struct {
	Range Range     `json:"-"`
	From  time.Time `json:"from"`
	// Pass is when the auditor last looked, or zero if it never has.
	Pass time.Time `json:"pass,omitzero"`
	// Looked says for each step whether it was looking, and Watched for how long in all.
	Looked  []bool        `json:"-"`
	Watched time.Duration `json:"-"`
	Numbers []Reading     `json:"numbers"`
}

// Start returns when a step starts.
func (r Report) Start(step int) time.Time { return r.From.Add(time.Duration(step) * r.Range.Step) }

// Reading is one number over a range.
type Reading struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	Unit string `json:"unit,omitempty"`
	// Value is the number as a whole, if its series add up or there is just one.
	Value *float64 `json:"value"`
	// At is when the number was last brought up to date.
	At     time.Time `json:"at,omitzero"`
	Series []Series  `json:"series"`
	// Partial is set for a count of tokens that leaves out those of command seats, which are unknown.
	Partial bool `json:"partial,omitempty"`
}

// Series is one label of a number.
type Series struct {
	Label string `json:"label,omitempty"`
	Point
	// At is when a level was read.
	At     time.Time `json:"at,omitzero"`
	Points []Point   `json:"-"`
}

// Point is a series over one step, or over the whole range. For a Spread, Value is the median.
type Point struct {
	Value *float64 `json:"value"`
	P90   *float64 `json:"p90,omitempty"`
	Count int64    `json:"count"`
}

// Number returns a number by its name. One that has never been observed has no series.
func (r Report) Number(name string) Reading {
	if i := slices.IndexFunc(r.Numbers, func(n Reading) bool { return n.Name == name }); i >= 0 {
		return r.Numbers[i]
	}
	d, _ := Define(name)
	return Reading{Name: name, Kind: d.Kind, Unit: d.Unit, Series: []Series{}}
}

// Only keeps the series that have these labels, in this order. With no labels it keeps all.
func (r Reading) Only(labels ...string) Reading {
	if len(labels) == 0 {
		return r
	}
	all, known := r.Series, r.Value != nil
	r.Series = []Series{}
	for _, label := range labels {
		if i := slices.IndexFunc(all, func(s Series) bool { return s.Label == label }); i >= 0 {
			r.Series = append(r.Series, all[i])
		}
	}
	r.total(known)
	return r
}

// Adds reports whether the number's series are parts of a whole.
func (r Reading) Adds() bool { return r.Kind == Sum || r.Name == QueueDepth }

func (r *Reading) total(looked bool) {
	r.Value = nil
	if !r.Adds() {
		if len(r.Series) == 1 {
			r.Value = r.Series[0].Value
		}
		return
	}
	sum, known := 0.0, looked && r.Kind == Sum && !r.Partial
	for _, s := range r.Series {
		if s.Value != nil {
			sum, known = sum+*s.Value, true
		}
	}
	if known {
		r.Value = &sum
	}
}

// pile is the stored samples of a series over some time.
type pile struct {
	count   int64
	sum     float64
	spreads []sorted
}

func (p *pile) add(more pile) {
	p.count, p.sum, p.spreads = p.count+more.count, p.sum+more.sum, append(p.spreads, more.spreads...)
}

func (p pile) point(kind Kind, looked bool) Point {
	point := Point{Count: p.count}
	switch {
	case kind == Sum && (looked || p.count > 0):
		point.Value = &p.sum
	case kind == Spread:
		point.Value, point.P90 = percentiles(p.spreads)
	case p.count > 0:
		point.Value = new(p.sum / float64(p.count))
	}
	return point
}

// Report reads every number over a range: the built-in ones, and then the probes' by name.
func (s *Store) Report(ctx context.Context, over Range, now time.Time) (Report, error) {
	read := s.begin(ctx)
	report := Report{Range: over, From: now.Truncate(over.Step).Add(-time.Duration(over.Steps-1) * over.Step), Pass: read.progress().Pass}
	piles, levels := read.piles(report), read.levels()
	if err := read.end(); err != nil {
		return Report{}, err
	}
	report.Looked = make([]bool, over.Steps)
	for i, p := range piles[watched][""] {
		report.Looked[i] = p.count > 0
		report.Watched += time.Duration(p.sum * float64(time.Second))
	}
	var names []string
	for _, d := range Builtin {
		if names = append(names, d.Name); d.By == "" && piles[d.Name] == nil {
			piles[d.Name] = map[string][]pile{"": make([]pile, over.Steps)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(piles)) {
		if _, builtin := Define(name); !builtin && isName(name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		report.Numbers = append(report.Numbers, report.reading(name, piles, levels))
	}
	return report, nil
}

func (r Report) reading(name string, all map[string]map[string][]pile, levels map[series]level) Reading {
	reading, piles, everLooked := r.Number(name), all[name], slices.Contains(r.Looked, true)
	reading.Partial = all[unmetered] != nil && slices.Contains([]string{TokensBySeat, TokensByProvider, TokensPerTicket}, name)
	if reading.Kind != Level {
		reading.At = r.Pass
	}
	for _, label := range slices.Sorted(maps.Keys(piles)) {
		s := Series{Label: label, Points: make([]Point, r.Range.Steps)}
		var whole pile
		for i, p := range piles[label] {
			s.Points[i] = p.point(reading.Kind, r.Looked[i])
			whole.add(p)
		}
		s.Point = whole.point(reading.Kind, everLooked)
		if newest, found := levels[series{name, label}]; found {
			if s.Value, s.At = &newest.value, newest.at; s.At.After(reading.At) {
				reading.At = s.At
			}
		} else if reading.Kind == Level {
			s.Value = nil
		}
		reading.Series = append(reading.Series, s)
	}
	reading.total(everLooked)
	return reading
}

// piles returns the report's samples by name, label and step.
func (s *session) piles(r Report) map[string]map[string][]pile {
	piles := map[string]map[string][]pile{}
	var start int64
	var name, label string
	var sample pile
	var spread []byte
	s.each("SELECT start, name, label, count, sum, spread FROM samples WHERE grain = ? AND start >= ? AND start < ?",
		[]any{int64(r.Range.grain().Seconds()), r.From.UnixMilli(), r.Start(r.Range.Steps).UnixMilli()},
		[]any{&start, &name, &label, &sample.count, &sample.sum, &spread}, func() {
			if piles[name] == nil {
				piles[name] = map[string][]pile{}
			}
			if piles[name][label] == nil {
				piles[name][label] = make([]pile, r.Range.Steps)
			}
			if sample.spreads = nil; len(spread) > 0 {
				sample.spreads = []sorted{spread}
			}
			piles[name][label][time.UnixMilli(start).Sub(r.From)/r.Range.Step].add(sample)
		})
	return piles
}

func (s *session) levels() map[series]level {
	levels := map[series]level{}
	var key series
	var value float64
	var at int64
	s.each("SELECT * FROM levels", nil, []any{&key.name, &key.label, &value, &at}, func() { levels[key] = level{value, time.UnixMilli(at).UTC()} })
	return levels
}
