package foreman

import (
	"fmt"
	"math"
	"time"

	"gitrig/pkg/provider"
)

const (
	day = 24 * time.Hour
	// jitter is how far apart two readings may be and still count as the same reset, or as having crossed in flight.
	jitter = 5 * time.Minute
	// sitting is the longest gap between readings over which a rise is put down to the rig and not to the operator.
	sitting = 15 * time.Minute
	// memory is about how many turns the cost of a turn is averaged over.
	memory = 100
	// mostMargin keeps a plan on which one turn is a large part of a window from being held for ever.
	mostMargin = 20
)

// Window is the best reading of one of an account's allowances, with what has been learned about it.
type Window struct {
	provider.Window
	// Since and From are the time and the reading at which the rig first saw this period. Pacing starts there.
	Since time.Time `json:"since"`
	From  float64   `json:"from_percent"`
	// Spent is the percentage that the last Turns turns have used.
	Spent float64 `json:"spent_percent"`
	Turns float64 `json:"turns"`
}

// Length is how long each period of the window lasts.
func (w Window) Length() time.Duration { return time.Duration(w.Minutes) * time.Minute }

// Name is "5-hour", "weekly" or the like.
func (w Window) Name() string {
	switch length := w.Length(); {
	case length == 7*day:
		return "weekly"
	case length%day == 0:
		return fmt.Sprintf("%d-day", length/day)
	case length%time.Hour == 0:
		return fmt.Sprintf("%d-hour", length/time.Hour)
	}
	return fmt.Sprintf("%d-minute", w.Minutes)
}

// Ends is when the reading stops being true. No reading outlasts its window, whatever reset it names.
func (w Window) Ends() time.Time {
	if latest := w.ReadAt.Add(w.Length()); w.Resets.IsZero() || w.Resets.After(latest.Add(jitter)) {
		return latest
	}
	return w.Resets
}

// Known reports whether the reading is of the period that now lies in.
func (w Window) Known(now time.Time) bool { return now.Before(w.Ends()) }

func usable(r provider.Window) bool {
	const longest = 366 * 24 * 60
	return r.Minutes > 0 && r.Minutes <= longest && r.UsedPercent >= 0 && !math.IsInf(r.UsedPercent, 0) && !r.ReadAt.IsZero()
}

// merge takes in a reading from any of the account's seats, in any order.
func (w *Window) merge(r provider.Window) {
	gap, rise := r.ReadAt.Sub(w.ReadAt), r.UsedPercent-w.UsedPercent
	samePeriod := w.Known(r.ReadAt) && r.Resets.Sub(w.Resets).Abs() <= jitter
	switch {
	case samePeriod && rise > 0 && gap > -jitter:
		if gap < sitting {
			w.Spent += rise
		}
		w.UsedPercent, w.ReadAt = r.UsedPercent, later(w.ReadAt, r.ReadAt)
	case gap <= 0:
	case samePeriod && rise == 0:
		w.ReadAt = r.ReadAt
	case gap < jitter && (samePeriod || !r.Resets.IsZero() && r.Resets.Before(w.Resets)):
		// A slow response carries the figure from when it began.
	default:
		w.Window, w.Since, w.From = r, r.ReadAt, r.UsedPercent
	}
}

func (w *Window) countTurn() {
	if w.Turns++; w.Turns >= memory {
		w.Spent, w.Turns = w.Spent/2, w.Turns/2
	}
}

// TurnCost is the percentage that a turn is expected to use. A guess counts as one turn, so that there is always one.
func (w Window) TurnCost() float64 {
	guess := 2 * math.Sqrt(float64(5*time.Hour)/float64(w.Length()))
	return (w.Spent + guess) / (w.Turns + 1)
}

// need is the room to leave for some turns. A turn cannot be stopped half way, so it allows for long ones,
// and for a reading that was rounded down to a whole percentage.
func (w Window) need(turns int) float64 {
	n, cost := float64(turns), w.TurnCost()
	return 1 + n*cost + min(5*math.Sqrt(n)*cost, mostMargin)
}

// paced is the most that should be used by now: a line from the first reading plus the burst, to the ceiling at the reset.
func (w Window) paced(now time.Time, burst, ceiling float64) float64 {
	start := min(w.From+burst, ceiling)
	return start + (ceiling-start)*max(0, float64(now.Sub(w.Since))/float64(w.Ends().Sub(w.Since)))
}

// pacedAt is when that line reaches a percentage that lies above its start.
func (w Window) pacedAt(percent, burst, ceiling float64) time.Time {
	if percent >= ceiling {
		return w.Ends()
	}
	start := w.From + burst
	share := (percent - start) / (ceiling - start)
	return w.Since.Add(time.Duration(share * float64(w.Ends().Sub(w.Since)))).Truncate(time.Second).Add(time.Second)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
