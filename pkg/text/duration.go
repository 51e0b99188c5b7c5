package text

import (
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// DurationForm says what ParseDuration takes.
const DurationForm = "a duration such as 90s, 1h30m, 2d or 1w"

// ParseDuration reads a length of time as people write it. A day is 24 hours.
func ParseDuration(written string) (time.Duration, error) {
	return str2duration.ParseDuration(strings.ToLower(strings.TrimSpace(written)))
}
