package foreman

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAWatchdogReportsEachThingABoundedNumberOfTimes(t *testing.T) {
	stuck := []Finding{{Key: "k", Text: "stuck"}}
	for name, c := range map[string]struct {
		repeat time.Duration
		found  func(look int) []Finding
		want   int
	}{
		"nothing":                 {0, func(int) []Finding { return nil }, 0},
		"a lasting thing":         {0, func(int) []Finding { return stuck }, 1},
		"a lasting thing, hourly": {time.Hour, func(int) []Finding { return stuck }, maxReports},
		"a repair that fails":     {0, func(look int) []Finding { return stuck[:look%2] }, maxReports},
	} {
		dog, watch, barks := Watchdog{Repeat: c.repeat}, Watch{}, 0
		for look := range 12 * 23 {
			var message string
			if message, watch = dog.Bark(watch, c.found(look), noon.Add(time.Duration(look)*5*time.Minute)); message != "" {
				barks++
			}
		}
		if barks != c.want {
			t.Errorf("%s: %d messages in a day, want %d", name, barks, c.want)
		}
	}
}

func TestFindingsThatDoNotFitWaitForTheNextMessage(t *testing.T) {
	var found []Finding
	for i := range maxFindings + 1 {
		found = append(found, Finding{Key: fmt.Sprint(i), Text: "thing"})
	}
	first, watch := Watchdog{}.Bark(Watch{}, found, noon)
	second, _ := Watchdog{}.Bark(watch, found, noon)
	if strings.Count(first, "- thing") != maxFindings || strings.Count(second, "- thing") != 1 {
		t.Errorf("got:\n%s\nand then:\n%s", first, second)
	}
}

// In steps of any length, and across a change to summer time, each time of day is one look at most, and none is lost.
func TestTimesOfDayComeOnceEach(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		zone = time.FixedZone("east", 3600) // on a machine with no zone files
	}
	rapid.Check(t, func(t *rapid.T) {
		hour, minute := rapid.IntRange(0, 11).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		times, err := parseTimes(fmt.Sprintf("%d:%02d", hour, minute))
		dog, watch, looks := Watchdog{times: times}, &Watch{}, 0
		now := time.Date(2026, time.March, 27, 12, 0, 0, 0, zone)
		for end := now.Add(4 * day); now.Before(end); now = now.Add(time.Duration(rapid.IntRange(20, 600).Draw(t, "step")) * time.Minute) {
			if dog.Due(watch, now) {
				watch.Looked, looks = now, looks+1
			}
		}
		if dog.Due(watch, time.Date(2026, time.March, 31, 13, 0, 0, 0, zone)) {
			looks++
		}
		if err != nil || looks != 4 {
			t.Fatalf("%d looks in four days (%v)", looks, err)
		}
	})
}

func FuzzTimesOfDay(f *testing.F) {
	for _, seed := range []string{"08:00, 17:30", "8:05 23:59", "24:00", "8am", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		times, err := parseTimes(typed)
		if err != nil {
			return
		}
		var words []string
		for _, at := range times {
			words = append(words, at.Format("15:04"))
		}
		if again, err := parseTimes(strings.Join(words, ",")); err != nil || !slices.Equal(again, times) || len(times) != strings.Count(typed, ":") {
			t.Errorf("%q gave %v, and then %v (%v)", typed, times, again, err)
		}
	})
}
