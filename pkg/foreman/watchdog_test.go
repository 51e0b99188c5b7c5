package foreman

import (
	"fmt"
	"strings"
	"testing"
	"time"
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
