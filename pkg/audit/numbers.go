package audit

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/files"
	"gitrig/pkg/rig"
)

// NumbersFile lists what the page shows.
const NumbersFile = "numbers.json"

const maxShown = 100

// Shown is one entry of NumbersFile.
type Shown struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Unit  string `json:"unit"`
	Group string `json:"group"`
	// Labels picks and orders the series. By default all are shown.
	Labels []string `json:"labels"`
	Target Target   `json:"target"`
}

// Target bounds a number. For a Sum the bounds are for each day that the rig runs.
type Target struct {
	AtLeast *float64 `json:"at_least"`
	AtMost  *float64 `json:"at_most"`
}

// Met reports whether a reading keeps to the target, and whether that is known at all.
// A number whose series do not add up must keep to it in each.
func (t Target) Met(r Reading, ran time.Duration) (met, known bool) {
	values := []*float64{r.Value}
	if r.Value == nil {
		for _, s := range r.Series {
			values = append(values, s.Value)
		}
	}
	scale := 1.0
	if r.Kind == Sum {
		scale = float64(ran) / float64(day)
	}
	values = slices.DeleteFunc(values, func(v *float64) bool { return v == nil })
	missed := slices.ContainsFunc(values, func(v *float64) bool {
		return t.AtLeast != nil && *v < *t.AtLeast*scale || t.AtMost != nil && *v > *t.AtMost*scale
	})
	return !missed, len(values) > 0 && t != Target{}
}

// ReadShown reads a rig's NumbersFile, with defaults filled in. A rig that has none shows every built-in number.
func ReadShown(dir string) ([]Shown, rig.Faults) {
	var file struct {
		Numbers []Shown `json:"numbers"`
	}
	if !files.Exists(filepath.Join(dir, NumbersFile)) {
		for _, d := range Builtin {
			file.Numbers = append(file.Numbers, Shown{Name: d.Name}.filled())
		}
		return file.Numbers, nil
	}
	doc := rig.ReadFile(dir, NumbersFile, &file)
	if len(file.Numbers) > maxShown {
		doc.At("numbers").Faultf("it lists %d numbers, and the limit is %d: remove some", len(file.Numbers), maxShown)
		return nil, doc.Faults
	}
	probes, _ := findProbes(dir)
	for i, shown := range file.Numbers {
		file.Numbers[i] = shown.filled()
		file.Numbers[i].check(doc.At("numbers", i), len(probes) > 0)
	}
	return file.Numbers, doc.Faults
}

func (s Shown) filled() Shown {
	s.Name = strings.ToLower(strings.TrimSpace(s.Name))
	d, _ := Define(s.Name)
	s.Title = cmp.Or(strings.TrimSpace(s.Title), strings.ReplaceAll(s.Name, "_", " "))
	s.Unit = cmp.Or(strings.TrimSpace(s.Unit), d.Unit)
	if lower := strings.ToLower(s.Unit); IsMeasure(lower) {
		s.Unit = lower
	}
	return s
}

// IsMeasure reports whether Format writes the unit itself.
func IsMeasure(unit string) bool { return unit == Seconds || unit == Hours || unit == Percent }

func (s Shown) check(at rig.Place, hasProbes bool) {
	switch d, builtin := Define(s.Name); {
	case !isName(s.Name):
		at.At("name").Faultf("%q is not a number's name: %s", s.Name, nameRule)
	case !builtin && !hasProbes:
		var names []string
		for _, d := range Builtin {
			names = append(names, d.Name)
		}
		at.At("name").Faultf("no number is named %q, and %s/ has no probe that could report it: add one, or use one of %s", s.Name, ProbesDir, strings.Join(names, ", "))
	case builtin && s.Unit != d.Unit && (IsMeasure(s.Unit) || IsMeasure(d.Unit)):
		at.At("unit").Faultf("%s is counted in %s, not %s: write %[2]q, and give any target in it", s.Name, d.Unit, s.Unit)
	case d.By == "" && len(s.Labels) > 0:
		at.At("labels").Faultf("%s has no labels: remove the list", s.Name)
	}
	if t := s.Target; t.AtLeast != nil && t.AtMost != nil && *t.AtLeast > *t.AtMost {
		at.At("target").Faultf("at_least is above at_most, so nothing can meet it: swap them")
	}
}

// Check returns the faults in a rig's NumbersFile and probes.
func Check(dir string) rig.Faults {
	_, numbers := ReadShown(dir)
	_, probes := findProbes(dir)
	return append(numbers, probes...)
}

// Format writes a value for people, with its unit if that is a time or a share. A gap is a dash.
func Format(value *float64, unit string) string {
	if value == nil {
		return "–"
	}
	switch v := *value; {
	case unit == Seconds:
		length, symbol := TimeUnit(v)
		return digits(v/length) + " " + symbol
	case unit == Hours && v > 0 && v < 1:
		return Format(new(v*3600), Seconds)
	case unit == Hours:
		return digits(v) + " h"
	case unit == Percent:
		return digits(v) + "%"
	default:
		return digits(v)
	}
}

// TimeUnit returns the unit in which so many seconds are best read, and its length in seconds.
func TimeUnit(seconds float64) (length float64, symbol string) {
	switch size := math.Abs(seconds); {
	case size >= 48*3600:
		return 86400, "d"
	case size >= 3600:
		return 3600, "h"
	case size >= 60:
		return 60, "min"
	}
	return 1, "s"
}

// digits keeps about three of them.
func digits(v float64) string {
	switch size := math.Abs(v); {
	case size >= 1e15 || size > 0 && size < 0.001:
		return strconv.FormatFloat(v, 'g', 2, 64)
	case size >= 1e5:
		scaled, prefix := humanize.ComputeSI(v)
		return digits(scaled) + prefix
	case size >= 100:
		return humanize.Comma(int64(math.Round(v)))
	case size >= 1:
		return humanize.Ftoa(math.Round(v*10) / 10)
	default:
		return fmt.Sprintf("%.2g", v)
	}
}
