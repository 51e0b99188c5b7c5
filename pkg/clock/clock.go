// Package clock is the rig's wall clock.
package clock

import (
	"os"
	"strings"
	"time"
)

// ShiftVariable names a file that holds a duration such as "3h". Every process of the rig adds it to
// the real time, so that a night can be rehearsed in seconds.
const ShiftVariable = "GITRIG_CLOCK_FILE"

// Now returns the time in UTC. It has no monotonic reading, so it compares with stored times.
func Now() time.Time { return time.Now().Add(shift()).UTC() }

func shift() time.Duration {
	path := os.Getenv(ShiftVariable)
	if path == "" {
		return 0
	}
	// A missing or half-written file means no shift.
	data, _ := os.ReadFile(path)
	d, _ := time.ParseDuration(strings.TrimSpace(string(data)))
	return d
}

// Past returns the stored time of something that has happened. If that lies in the future, the clock has since been
// set back and its age is unknown, so it counts as long ago.
func Past(t time.Time) time.Time {
	if t.After(Now()) {
		return time.Time{}
	}
	return t
}
