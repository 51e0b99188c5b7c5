package web

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/testscripts/history"
)

const day = 24 * time.Hour

// figures maps "name label" and "name label p90" to values.
type figures map[string]float64

func (s *site) audit(over string) (got figures, report audit.Report) {
	s.check(json.Unmarshal([]byte(s.sh(`gitrig audit --json --range "$1"`, over)), &report))
	got = figures{}
	for _, number := range report.Numbers {
		for _, series := range number.Series {
			if key := number.Name + " " + series.Label; series.Value != nil && *series.Value != 0 {
				if got[key] = *series.Value; series.P90 != nil {
					got[key+" p90"] = *series.P90
				}
			}
		}
	}
	return got, report
}

// workOut computes each number from the plan in the plainest way, with none of the auditor's code.
func workOut(h *history.History, from, end time.Time) figures {
	lists := map[string][]float64{}
	note := func(key string, at time.Time, value float64) {
		if !at.Before(from) {
			lists[key] = append(lists[key], value)
		}
	}
	for _, t := range h.Tickets {
		note("tickets_landed ", t.Landed, 1)
		note("lead_time ", t.Landed, t.Landed.Sub(t.Filed).Seconds())
		note("review_rounds ", t.Landed, float64(t.Rounds))
		note("tokens_per_ticket ", t.Landed, float64(t.Tokens))
		for stage, length := range t.Stages {
			note("stage_time "+string(stage), t.Landed, length.Seconds())
		}
	}
	for name, list := range map[string][]history.Dated{
		"gate_time ": h.Gates, "gate_flakes ": h.Flakes, "slot_wait ": h.SlotWaits, "questions_asked ": h.Questions, "answer_wait ": h.Answers,
	} {
		for _, d := range list {
			note(name, d.At, d.Value)
		}
	}
	for _, run := range h.Gates {
		note("gate_pass_rate ", run.At, map[string]float64{"passed": 100}[run.Label])
	}
	for _, r := range h.Responses {
		note("tokens_by_seat "+r.Label, r.At, r.Value)
		note("tokens_by_provider "+map[byte]string{'b': "claude", 'r': "codex"}[r.Label[0]], r.At, r.Value)
	}
	ends := map[string]time.Time{}
	for _, shift := range slices.Backward(h.Shifts) {
		until, later := ends[shift.Seat]
		if !later {
			until = end
		}
		ends[shift.Seat] = shift.Time
		if shift.Cause != "" && until.After(from) {
			note("seat_hours "+string(shift.Cause), until, min(until.Sub(shift.Time), until.Sub(from)).Hours())
		}
	}
	want := figures{}
	for key, values := range lists {
		slices.Sort(values)
		n, sum := len(values), 0.0
		for _, value := range values {
			sum += value
		}
		switch strings.Fields(key)[0] {
		case "review_rounds", "gate_pass_rate":
			want[key] = sum / float64(n)
		case "lead_time", "stage_time", "gate_time", "slot_wait", "answer_wait", "tokens_per_ticket":
			want[key], want[key+" p90"] = (values[(n-1)/2]+values[n/2])/2, values[int(math.Ceil(float64(n)*9/10))-1]
		default:
			want[key] = sum
		}
	}
	return want
}

func (s *site) compare(what string, got, want figures) {
	s.Helper()
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))))) {
		if math.Abs(got[key]-want[key]) > 1e-6*max(1, want[key]) {
			s.Errorf("%s: %s is %v, want %v", what, key, got[key], want[key])
		}
	}
}

// Forty days reach past the keeping of both the five-minute and the hourly samples.
func TestEachNumberOfAPlantedHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	state, end := s.state(), time.Now().UTC().Add(-time.Hour).Truncate(time.Second)
	plan := history.Plan(state, 1, end.Add(-40*day), end, 480, 2)
	// Some passes fall between a response's first line and its second, or between a landing and its last tokens.
	passes := []time.Time{plan.Responses[100].At, plan.Responses[701].At, plan.Tickets[200].Landed, plan.Tickets[401].Landed, end.Add(-30 * time.Hour), end}
	for at := end.Add(-38 * day); at.Before(end); at = at.Add(77 * time.Hour) {
		passes = append(passes, at)
	}
	for _, at := range slices.SortedFunc(slices.Values(passes), time.Time.Compare) {
		s.check(plan.PlantUntil(at))
		s.check(history.PassAt(state, at))
	}

	window := provider.Window{Minutes: 300, UsedPercent: 42, ReadAt: end, Resets: end.Add(4 * time.Hour)}
	over := provider.Window{Minutes: 10080, UsedPercent: 99, ReadAt: end, Resets: end.Add(time.Minute)}
	s.check(files.WriteJSON(gauges.BooksFile(s.home), foreman.Books{Accounts: map[string]*foreman.Account{"codex": {Windows: []foreman.Window{{Window: window}, {Window: over}}}}}))
	s.sh(`first=$(gitrig ticket new A); gitrig ticket new B; gitrig ticket new C --after $first`)
	levels := figures{"queue_depth ready": 2, "queue_depth blocked": 1, "quota_used codex " + foreman.Window{Window: window}.Name(): 42}

	// The hour since the end is a gap, as no tick ran, so no seat's last cause runs on into it.
	for _, over := range audit.Ranges {
		got, report := s.audit(over.Name)
		want := workOut(plan, report.From, end)
		maps.Copy(want, levels)
		if s.compare(over.Name, got, want); over.Name != "1y" {
			continue
		}
		for _, d := range audit.Builtin {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(key string) bool { return strings.HasPrefix(key, d.Name+" ") }) {
				t.Errorf("the history does not try %s", d.Name)
			}
		}
	}

	// One pass over all of it gives what the many gave. The files of old shifts have gone.
	s.sh(`rm -r "$(gitrig where metrics)"`)
	got, report := s.audit("1y")
	want := workOut(plan, report.From, end)
	maps.Copy(want, levels)
	for _, f := range []figures{got, want} {
		maps.DeleteFunc(f, func(key string, _ float64) bool { return strings.HasPrefix(key, "seat_hours") })
	}
	s.compare("made anew", got, want)
}

func TestAGapIsNotAZero(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	state, hour := s.state(), time.Now().UTC().Truncate(time.Hour)
	s.check(seat.Shift{Time: hour.Add(-9 * time.Hour), Seat: "build-a", Cause: seat.ForQuota}.Append(s.home))
	for _, minutes := range []time.Duration{-530, -520, -510, -180, -174} {
		s.check(history.PassAt(state, hour.Add(minutes*time.Minute)))
	}
	cells := map[string]string{}
	for _, row := range must(csv.NewReader(strings.NewReader(s.sh("gitrig audit --csv"))).ReadAll())[1:] {
		if value, err := strconv.ParseFloat(row[4], 64); err == nil {
			row[4] = fmt.Sprintf("%.3g", value)
		}
		cells[fmt.Sprint(must(time.Parse(time.RFC3339, row[0])).Sub(hour).Hours(), " ", row[1], " ", row[2])] = row[4]
	}
	for key, want := range map[string]string{
		"-10 tickets_landed ": "", "-9 tickets_landed ": "0", "-6 tickets_landed ": "", "-3 tickets_landed ": "0",
		"-9 seat_hours quota": "0.5", "-6 seat_hours quota": "", "-3 seat_hours quota": "0.1",
		"-9 queue_depth ready": "0", "-6 queue_depth ready": "", "-9 lead_time ": "",
	} {
		if got, found := cells[key]; !found || got != want {
			t.Errorf("hour %s is %q (a row: %v), want %q", key, got, found, want)
		}
	}
	s.contains(s.sh("gitrig digest"), "Hours lost: 36 min of the seats' 36 min", "quota  36 min", "The rig was not running for 23.")
}
