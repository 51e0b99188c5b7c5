// Package foreman decides, from readings and limits alone, whether a seat may start a turn, and what to do about
// one that fails. It reads no clock and no file.
package foreman

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// keptDays is how many days of token counts the books hold.
const keptDays = 14

// Books is what the foreman remembers from one report to the next. The zero value is empty books.
type Books struct {
	Accounts map[string]*Account `json:"accounts,omitempty"`
	Meters   map[string]*Meter   `json:"meters,omitempty"`
	// Days holds tokens by local date, and Tickets those of each ticket that is under way.
	Days    map[string]int64 `json:"days,omitempty"`
	Tickets map[string]int64 `json:"tickets,omitempty"`
}

// Meter is where a seat stood at its last report, so that nothing in a report counts twice.
type Meter struct {
	State   provider.State `json:"state"`
	Tokens  int64          `json:"tokens,omitempty"`
	Refused time.Time      `json:"refused,omitzero"` // the time of the last limit that it reported
	// Ticket is what its current or last turn is about, and Began is when that turn was let start.
	Ticket string    `json:"ticket,omitempty"`
	Began  time.Time `json:"began,omitzero"`
}

// entry returns the value for a key, making the map and the value as needed.
func entry[T any](m *map[string]*T, key string) *T {
	if *m == nil {
		*m = map[string]*T{}
	}
	if (*m)[key] == nil {
		(*m)[key] = new(T)
	}
	return (*m)[key]
}

func add(m *map[string]int64, key string, n int64) {
	if *m == nil {
		*m = map[string]int64{}
	}
	(*m)[key] += n
}

// Account returns the named account. For no name it returns an empty one that the books do not keep.
func (b *Books) Account(name string) *Account {
	if name == "" {
		return &Account{}
	}
	return entry(&b.Accounts, name)
}

// Today returns the tokens used on now's date.
func (b *Books) Today(now time.Time) int64 { return b.Days[now.Format(time.DateOnly)] }

// Observe takes in a seat's status. Repeating one changes nothing.
func (b *Books) Observe(seat rig.Seat, status provider.Status, now time.Time) {
	meter, account := entry(&b.Meters, seat.Name), b.Account(AccountOf(seat))
	account.Billing = cmp.Or(status.Gauges.Billing, account.Billing)
	for _, reading := range status.Gauges.Windows {
		// A host whose clock runs ahead must not shut out the readings that follow.
		if reading.ReadAt.Before(now.Add(jitter)) {
			account.read(reading)
		}
	}
	used := b.count(meter, status.Gauges.Tokens, now)
	ended := meter.State == provider.Busy && status.State == provider.Idle
	if ended {
		for i := range account.Windows {
			account.Windows[i].countTurn()
		}
	}
	if o := account.Outage; o != nil {
		gotThrough := (ended || used > 0) && meter.Began.After(o.At) && status.Limit == nil && status.State != provider.LoggedOut
		loggedIn := o.Cause == LoggedOut && meter.State == provider.LoggedOut && status.State == provider.Idle
		if gotThrough || loggedIn {
			account.Outage = nil
		}
	}
	switch limit := status.Limit; {
	case status.State == provider.Limited && limit != nil && !limit.At.Equal(meter.Refused):
		meter.Refused = limit.At
		account.refuse(Outage{Cause: Cause(limit.Kind), Reason: status.Reason, Seat: seat.Name, At: earlier(limit.At, now)}, limit.Resets)
	case status.State == provider.LoggedOut && meter.State != provider.LoggedOut:
		account.refuse(Outage{Cause: LoggedOut, Reason: status.Reason, Seat: seat.Name, At: now}, time.Time{})
	}
	meter.State = status.State
}

// count books the tokens that a seat has used since its last report. Its total starts again at each launch.
func (b *Books) count(meter *Meter, total int64, now time.Time) int64 {
	used := total - meter.Tokens
	if used < 0 {
		used = total
	}
	if meter.Tokens = max(total, 0); used <= 0 {
		return 0
	}
	add(&b.Days, now.Format(time.DateOnly), used)
	if len(b.Days) > keptDays {
		delete(b.Days, slices.Min(slices.Collect(maps.Keys(b.Days))))
	}
	if meter.Ticket != "" {
		add(&b.Tickets, meter.Ticket, used)
	}
	return used
}

// start records that a seat is being given a turn.
func (b *Books) start(seat rig.Seat, ticket string, now time.Time) {
	meter, account := entry(&b.Meters, seat.Name), b.Account(AccountOf(seat))
	meter.Ticket, meter.Began, account.LastStart = ticket, now, now
	if account.Held {
		account.Held, account.Woken = false, now
	}
	if account.blind(now) && account.Probed.IsZero() {
		account.Probed = now
	}
}

// Prune drops the seats that have left the table, and the tickets that are no longer under way.
func (b *Books) Prune(table []rig.Seat, underWay func(ticket string) bool) {
	maps.DeleteFunc(b.Meters, func(name string, _ *Meter) bool {
		return !slices.ContainsFunc(table, func(s rig.Seat) bool { return s.Name == name })
	})
	maps.DeleteFunc(b.Accounts, func(name string, _ *Account) bool {
		return !slices.ContainsFunc(table, func(s rig.Seat) bool { return AccountOf(s) == name })
	})
	maps.DeleteFunc(b.Tickets, func(id string, _ int64) bool { return !underWay(id) })
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Mend drops what no report could have put in books that were read from a file.
func (b *Books) Mend() {
	maps.DeleteFunc(b.Meters, func(_ string, m *Meter) bool { return m == nil })
	maps.DeleteFunc(b.Accounts, func(_ string, a *Account) bool { return a == nil })
	for _, a := range b.Accounts {
		a.Windows = slices.DeleteFunc(a.Windows, func(w Window) bool { return !usable(w.Window) })
	}
}
