package foreman

import (
	"slices"
	"time"
)

// Rewind brings back to now each of the times that lies after it. They are times of things that have happened, so
// the clock has been set back, and a wait that counts from one would last until the clock had caught up.
func Rewind(now time.Time, times ...*time.Time) {
	for _, t := range times {
		*t = earlier(*t, now)
	}
}

// Rewind does the same for the books. An outage keeps its length, and a reading from the future is unknown.
func (b *Books) Rewind(now time.Time) {
	for _, m := range b.Meters {
		Rewind(now, &m.Began, &m.Benched)
	}
	for _, a := range b.Accounts {
		Rewind(now, &a.Woken, &a.LastStart, &a.Probed)
		a.Windows = slices.DeleteFunc(a.Windows, func(w Window) bool { return w.ReadAt.After(now.Add(jitter)) })
		if a.Forgotten.After(now) {
			a.Forgotten = time.Time{}
		}
		if o := a.Outage; o != nil && o.At.After(now) {
			o.At, o.Retry = now, now.Add(o.Retry.Sub(o.At))
		}
	}
}
