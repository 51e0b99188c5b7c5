package text

import (
	"fmt"
	"strings"
)

// Some lists the first few names, and counts the rest, on one line.
func Some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", Some(names[:shown]), len(names)-shown)
	}
	return Line(strings.Join(names, ", "))
}
