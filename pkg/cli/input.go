package cli

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

const atUsage = "as it was at this `time`: 2h or 3d (ago), '2027-01-31 22:00' or RFC 3339"

func parseTime(flag, value string) (time.Time, error) {
	if ago, err := text.ParseDuration(strings.TrimSuffix(value, " ago")); err == nil {
		return clock.Now().Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		if when, err := time.ParseInLocation(layout, value, time.Local); err == nil {
			return when, nil
		}
	}
	return time.Time{}, fault.Invalid.Errorf("%s %q is not a time: write 2h or 3d for that long ago, '2027-01-31 22:00', or RFC 3339", flag, value)
}

// durationValue is a flag that takes days and weeks too.
type durationValue time.Duration

func durationFlag(cmd *cobra.Command, value *time.Duration, name string, preset time.Duration, usage string) {
	*value = preset
	cmd.Flags().Var((*durationValue)(value), name, usage)
}

func (d *durationValue) Type() string { return "duration" }

// String is empty for none, so that the help names no default.
func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return str2duration.String(time.Duration(*d))
}

func (d *durationValue) Set(written string) error {
	parsed, err := text.ParseDuration(written)
	*d = durationValue(parsed)
	return err
}

func checkLimit(limit int) error {
	if limit < 0 {
		return fault.Invalid.Errorf("--limit %d is negative: give a count, or 0 for no limit", limit)
	}
	return nil
}

// readUpTo returns a file, or standard input for "-". It stops one byte past the limit, so that the caller can tell.
func (a *app) readUpTo(path string, limit int64) ([]byte, error) {
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, limit+1))
}

// readText returns an argument, or standard input, byte for byte, if it is "-".
func (a *app) readText(argument string) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	data, err := a.readUpTo(argument, ticket.MaxText)
	return string(data), err
}

// readFile returns the text of a file that a person saved, or of standard input for "-".
func (a *app) readFile(what, path string) (string, error) {
	// In UTF-16, with its mark and CRLF, a text takes up to four times the bytes.
	const limit = 4*ticket.MaxText + 2
	saved, err := a.readUpTo(path, limit)
	if len(saved) > limit {
		return "", ticket.TooLong(what)
	}
	if err == nil {
		saved, err = text.Decode(saved)
	}
	if err != nil {
		return "", fault.Invalid.Errorf("%s: %w", what, err)
	}
	return strings.ReplaceAll(string(saved), "\r\n", "\n"), nil
}
