package desk

import (
	"slices"
	"time"

	"gitrig/pkg/ticket"
)

// rivalPatience ends the wait for a rival that has stopped moving.
const rivalPatience = 30 * time.Minute

// Rival returns a ticket whose conflict in the same files is already being settled. Settling t's beside it would be
// wasted, as only one of the two can land and the other must then be integrated and reviewed again.
func Rival(t ticket.Summary, underWay []ticket.Summary, now time.Time) (ticket.Summary, bool) {
	i := slices.IndexFunc(underWay, func(other ticket.Summary) bool {
		return other.Project == t.Project && other.Priority <= t.Priority && len(other.Waiting) == 0 && now.Sub(other.Entered) < rivalPatience &&
			slices.ContainsFunc(other.Contested, func(path string) bool { return slices.Contains(t.Contested, path) })
	})
	if i < 0 {
		return ticket.Summary{}, false
	}
	return underWay[i], true
}
