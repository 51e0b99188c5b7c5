// Package foreman decides, from readings and limits alone, whether a seat may start a turn, what to do about one
// that fails, and when a watchdog wakes one. It reads no clock, and no file but the watchdogs'.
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
	// Capped holds the tickets that are parked at their ceiling. One that is reopened starts a new count.
	Capped map[string]bool `json:"capped,omitempty"`
	// Journalled holds the holds that the journal has announced and not yet lifted.
	Journalled []Subject         `json:"journalled,omitempty"`
	Watches    map[string]*Watch `json:"watches,omitempty"`
}

// Meter is where a seat stood at its last report, so that nothing in a report counts twice.
type Meter struct {
	State        provider.State `json:"state"`
	Acknowledged string         `json:"acknowledged,omitempty"`
	Tokens       int64          `json:"tokens,omitempty"`
	Refused      time.Time      `json:"refused,omitzero"` // the time of the last limit that it reported
	// Ticket is what its current or last turn is about, and Began is when that turn was let start.
	Ticket string    `json:"ticket,omitempty"`
	Began  time.Time `json:"began,omitzero"`
	// CutShort is set while the seat is owed a wake-up, as a limit or its death ended its turn.
	CutShort bool `json:"cut_short,omitempty"`
	// TurnedAway is set while its agent has a login that the provider refused, which may have been the provider's fault.
	TurnedAway bool `json:"turned_away,omitempty"`
	// Haltable is set during a turn that the rig began on a ticket, and Halted once it has been asked to end.
	Haltable bool `json:"haltable,omitempty"`
	Halted   bool `json:"halted,omitempty"`
	// Deaths counts the times in a row that the agent died in mid-turn on Ticket.
	Deaths int `json:"deaths,omitempty"`
	// Dropped lists the tickets that were parked in a row because the seat did not finish them, the last at Benched.
	Dropped []string  `json:"dropped,omitempty"`
	Benched time.Time `json:"benched,omitzero"`
}

// triesLogin reports whether the seat is one that finds out if a logged-out account works again.
func (m *Meter) triesLogin() bool { return m.CutShort || m.TurnedAway }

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

// Watch returns what the named watchdog remembers.
func (b *Books) Watch(name string) *Watch { return entry(&b.Watches, name) }

// Meter returns the named seat's meter.
func (b *Books) Meter(seat string) *Meter { return entry(&b.Meters, seat) }

// InTurn reports whether a seat in this state may spend more with no new message.
func InTurn(state provider.State) bool { return state == provider.Busy || state == provider.Asking }

// Observe takes in a seat's status. Repeating one changes nothing.
func (b *Books) Observe(seat rig.Seat, status provider.Status, now time.Time) {
	meter, account := b.Meter(seat.Name), b.Account(AccountOf(seat))
	account.Billing = cmp.Or(status.Gauges.Billing, account.Billing)
	for _, reading := range status.Gauges.Windows {
		// A host whose clock runs ahead must not shut out the readings that follow.
		if reading.ReadAt.Before(now.Add(jitter)) {
			account.read(reading)
		}
	}
	used := b.count(meter, account, status.Gauges.Tokens, now)
	// A turn can begin and end between two reports, or while the tick is away.
	was := meter.State
	ran := InTurn(was) || status.Acknowledged != meter.Acknowledged && was != ""
	meter.State, meter.Acknowledged = status.State, status.Acknowledged
	meter.TurnedAway = status.State == provider.LoggedOut && (ran || meter.TurnedAway)

	switch limit := status.Limit; {
	case status.State == provider.Limited && limit != nil && !limit.At.Equal(meter.Refused):
		meter.Refused, meter.CutShort = limit.At, true
		account.refuse(Outage{Cause: Cause(limit.Kind), Reason: status.Reason, Seat: seat.Name, At: earlier(limit.At, now)}, limit.Resets)
	case status.State == provider.LoggedOut && (ran || was != provider.LoggedOut || account.Outage == nil && status.Failure != nil):
		meter.CutShort = meter.CutShort || ran
		account.refuse(Outage{Cause: LoggedOut, Reason: status.Reason, Seat: seat.Name, At: now}, time.Time{})
	case InTurn(status.State):
		if !InTurn(was) {
			meter.Began, meter.CutShort = now, false
		}
		if used > 0 {
			account.gotThrough(meter.Began)
		}
	case status.State == provider.Starting && was == provider.LoggedOut:
		meter.State = was // an agent starts again to take up a new login
	case status.State == provider.Starting && InTurn(was):
		meter.CutShort = true
	case status.State == provider.Idle && ran:
		meter.Deaths, meter.CutShort, meter.Haltable = 0, meter.Halted, false
		account.gotThrough(meter.Began)
		for i := range account.Windows {
			account.Windows[i].countTurn()
		}
	case status.State == provider.Idle && was != provider.Idle:
		// The agent has seen a new login, or has been started again since the last was refused.
		if o := account.Outage; o != nil && o.Cause == LoggedOut && (was == provider.LoggedOut || o.Seat == seat.Name) {
			account.Outage = nil
		}
	}
}

// count books the tokens that a seat has used since its last report. Its total starts again at each launch.
func (b *Books) count(meter *Meter, account *Account, total int64, now time.Time) int64 {
	used := total - meter.Tokens
	if used < 0 {
		used = total
	}
	if meter.Tokens = max(total, 0); used <= 0 {
		return 0
	}
	account.Tokens, account.Date = account.Today(now)+used, now.Format(time.DateOnly)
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
	meter, account := b.Meter(seat.Name), b.Account(AccountOf(seat))
	if ticket != meter.Ticket {
		meter.Deaths = 0
	}
	meter.Ticket, meter.Began, meter.Halted, account.LastStart = ticket, now, false, now
	if account.Held {
		account.Held, account.Woken = false, now
	}
	if account.blind(now) && account.Probed.IsZero() {
		account.Probed = now
	}
}

// Prune drops the seats and accounts that have left the table.
func (b *Books) Prune(table []rig.Seat) {
	seats, accounts := map[string]bool{}, map[string]bool{}
	for _, seat := range table {
		seats[seat.Name], accounts[AccountOf(seat)] = true, true
	}
	maps.DeleteFunc(b.Meters, func(name string, _ *Meter) bool { return !seats[name] })
	maps.DeleteFunc(b.Accounts, func(name string, _ *Account) bool { return !accounts[name] })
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
	maps.DeleteFunc(b.Watches, func(_ string, w *Watch) bool { return w == nil })
	for _, a := range b.Accounts {
		a.Windows = slices.DeleteFunc(a.Windows, func(w Window) bool { return !usable(w.Window) })
	}
}
