package text

import (
	"fmt"
	"strings"
)

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
