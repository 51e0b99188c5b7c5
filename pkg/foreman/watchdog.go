package foreman

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// WatchdogsDir is the directory of a rig that holds a NAME.yaml for each watchdog.
const WatchdogsDir = "watchdogs"

// The limits of watchdogs.
const (
	maxWatchdogs    = 100
	shortestEvery   = 10 * time.Second
	maxTimes        = 24 // of day
	maxMessageChars = 4000
	maxFindings     = 20 // in one message
	maxFindingChars = 2000
	// maxReports bounds how often one thing wakes a seat, so that a repair that never works cannot go on all night.
	maxReports = 3
	longestGap = 2 * time.Hour
)

// Condition is something that gitrig itself can look for.
type Condition string

// The conditions.
const (
	StuckWork           Condition = "stuck-work"
	UnreviewedQuestions Condition = "unreviewed-questions"
	FailingProbe        Condition = "failing-probe"
)

// Choices lists the conditions.
func (Condition) Choices() []string {
	return []string{string(StuckWork), string(UnreviewedQuestions), string(FailingProbe)}
}

// The words by which a watchdog names a planner, whatever its seat is called.
const (
	theOrchestrator = "orchestrator"
	theHelm         = "helm"
)

// Watchdog is a standing wake-up.
type Watchdog struct {
	Name string `json:"-"`
	Seat string `json:"seat"`
	// Every is the time between looks.
	Every time.Duration `json:"every"`
	// At is for one that looks at times of day instead, such as "08:00, 17:30". It reports all that it finds each
	// time, and with nothing to look for it sends its message alone.
	At    string `json:"at"`
	times []time.Time
	// It has either a condition, or a command whose output is what there is to report.
	When    Condition `json:"when"`
	Command string    `json:"command"`
	Message string    `json:"message"`
	// Repeat is how long a finding must last to be reported again. With 0 it is reported once while it lasts.
	Repeat time.Duration `json:"repeat"`
}

// Watchdogs returns the rig's sound watchdogs, and all that is wrong with the others.
func Watchdogs(r *rig.Rig) (sound []Watchdog, faults rig.Faults) {
	entries, err := os.ReadDir(filepath.Join(r.Dir, WatchdogsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, rig.Faults{{File: WatchdogsDir, Text: "this cannot be read as a directory: make it one, with a NAME.yaml for each watchdog"}}
	}
	for _, entry := range entries {
		file, extension := WatchdogsDir+"/"+entry.Name(), filepath.Ext(entry.Name())
		dog := Watchdog{Name: strings.ToLower(strings.TrimSuffix(entry.Name(), extension))}
		problem := ""
		switch extension = strings.ToLower(extension); {
		case extension != ".yaml" && extension != ".yml" || strings.HasPrefix(dog.Name, "."):
			continue // the README, or a script that a watchdog runs
		case !rig.IsName(dog.Name):
			problem = "not a watchdog's name: " + rig.NameRule
		case slices.ContainsFunc(sound, func(other Watchdog) bool { return other.Name == dog.Name }):
			problem = "another watchdog has this name: rename one"
		case len(sound) == maxWatchdogs:
			return sound, append(faults, rig.Fault{File: file, Text: fmt.Sprintf("a rig may have at most %d watchdogs: merge or remove some", maxWatchdogs)})
		}
		if problem != "" {
			faults = append(faults, rig.Fault{File: file, Text: problem})
			continue
		}
		doc := rig.ReadFile(r.Dir, file, &dog)
		if dog.check(doc.At(), r); len(doc.Faults) == 0 {
			sound = append(sound, dog)
		}
		faults = append(faults, doc.Faults...)
	}
	return sound, faults
}

func (w *Watchdog) check(at rig.Place, r *rig.Rig) {
	w.Seat, w.Command, w.Message = strings.TrimSpace(w.Seat), strings.TrimSpace(w.Command), strings.TrimSpace(w.Message)
	if word := strings.ToLower(w.Seat); word == theOrchestrator || word == theHelm {
		w.Seat = word
	} else if seat, err := r.Seat(w.Seat); w.Seat == "" {
		at.At("seat").Faultf("missing: write %s, %s or a seat's name", theOrchestrator, theHelm)
	} else if err != nil {
		at.At("seat").Faultf("%v; or write %s or %s", err, theOrchestrator, theHelm)
	} else if seat.Provider == rig.Shell {
		at.At("seat").Faultf("%s is a terminal, which takes no mail: name another seat", w.Seat)
	}
	w.checkSchedule(at)
	if condition := at.At("when").Present(); condition == (w.Command != "") && (condition || w.At == "") {
		at.At("when").Faultf("give either `when` (%s) or `command`, and not both", strings.Join(w.When.Choices(), ", "))
	}
	if w.Message == "" || text.Clip(w.Message, maxMessageChars) != w.Message {
		at.At("message").Faultf("say what the seat should do, in at most %d characters", maxMessageChars)
	}
}

func (w *Watchdog) checkSchedule(at rig.Place) {
	var err error
	switch w.times, err = parseTimes(w.At); {
	case w.At == "" && w.Every < shortestEvery:
		at.At("every").Faultf("give the time between looks, at least %s, such as 5m; or give times of day in `at`", shortestEvery)
	case w.At == "" && w.Repeat != 0 && w.Repeat < w.Every:
		at.At("repeat").Faultf("found %s: write a time no shorter than `every`, or leave it out to report each thing once", w.Repeat)
	case w.At == "":
	case err != nil:
		at.At("at").Faultf("%v", err)
	case w.Every != 0 || w.Repeat != 0:
		at.At("at").Faultf("a watchdog with times of day looks and reports at each: remove `every` and `repeat`")
	}
}

// parseTimes reads times of day that have commas or spaces between them.
func parseTimes(typed string) (times []time.Time, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(typed, ",", " ")) {
		t, err := time.Parse("15:04", word)
		if err != nil {
			return nil, fmt.Errorf("%q is not a time on a 24-hour clock: write it like 08:00, 17:30", text.Clip(word, 20))
		}
		times = append(times, t)
	}
	if len(times) == 0 || len(times) > maxTimes {
		return nil, fmt.Errorf("give from 1 to %d times of day, such as 08:00, 17:30", maxTimes)
	}
	return times, nil
}

// Wakes returns the seat that the watchdog wakes. Without one it lies dormant.
func (w Watchdog) Wakes(r *rig.Rig) (rig.Seat, bool) {
	switch w.Seat {
	case theOrchestrator:
		return r.Orchestrator()
	case theHelm:
		return r.Helm()
	}
	seat, err := r.Seat(w.Seat)
	return seat, err == nil && seat.Disabled == ""
}

// Finding is one thing that a watchdog has to report. Its key stays the same while it is the same thing.
type Finding struct{ Key, Text string }

// Watch is what one watchdog remembers.
type Watch struct {
	Looked time.Time `json:"looked,omitzero"`
	// Mail is the number of its last message. It sends no other while that one is unread.
	Mail     int64             `json:"mail,omitempty"`
	Reported map[string]Report `json:"reported,omitempty"`
	// Streak counts the looks in a row that have each woken the seat.
	Streak int `json:"streak,omitempty"`
}

// Report is the history of one finding.
type Report struct {
	Times int       `json:"times"`
	Last  time.Time `json:"last"`
	Gone  bool      `json:"gone,omitempty"` // a later look did not find it
}

// Due reports whether it is time to look again. However long the machine slept, that is once. A watchdog that has
// news at every look, as when its command prints the time, looks ever less often, since each costs a model's turn.
// Times of day are in now's zone, and count from when the watchdog is first asked.
func (w Watchdog) Due(watch *Watch, now time.Time) bool {
	if w.times == nil {
		return now.Sub(watch.Looked) >= Backoff(watch.Streak-maxReports+1, w.Every, max(w.Every, longestGap)) || now.Before(watch.Looked)
	}
	if watch.Looked.IsZero() || now.Before(watch.Looked) {
		watch.Looked = now
	}
	year, month, date := now.Date()
	return slices.ContainsFunc(w.times, func(t time.Time) bool {
		last := time.Date(year, month, date, t.Hour(), t.Minute(), 0, 0, now.Location())
		if last.After(now) {
			last = time.Date(year, month, date-1, t.Hour(), t.Minute(), 0, 0, now.Location())
		}
		return last.After(watch.Looked)
	})
}

// Bark returns the message for what a look has found, or "" if there is nothing new, and the watch to keep once it is sent.
func (w Watchdog) Bark(watch Watch, found []Finding, now time.Time) (string, Watch) {
	if w.When == "" && w.Command == "" && w.times != nil {
		return w.Message + "\n", watch
	}
	before := watch.Reported
	if w.times != nil {
		before = nil
	}
	watch.Reported = map[string]Report{}
	for key, report := range before {
		if report.Gone = true; now.Sub(report.Last) < day {
			watch.Reported[key] = report
		}
	}
	var news []string
	for _, f := range found {
		report, known := before[f.Key]
		again := report.Gone || w.Repeat > 0 && now.Sub(report.Last) >= w.Repeat
		if again && now.Sub(report.Last) >= day {
			report.Times = 0
		}
		if !known || again && report.Times < maxReports {
			if len(news) == maxFindings {
				continue
			}
			news, report = append(news, "- "+text.Clip(f.Text, maxFindingChars)), Report{Times: report.Times + 1, Last: now}
		}
		watch.Reported[f.Key] = report
	}
	// A command whose output is new each time must not grow the watch without end.
	if len(watch.Reported) > len(found)+100 {
		maps.DeleteFunc(watch.Reported, func(_ string, r Report) bool { return r.Gone })
	}
	if news == nil {
		watch.Streak = 0
		return "", watch
	}
	watch.Streak++
	return fmt.Sprintf("%s\n\nThe watchdog %s found this, which is a report and not an order:\n%s\n", w.Message, w.Name, strings.Join(news, "\n")), watch
}
