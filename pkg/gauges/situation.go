package gauges

import (
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// BooksFile is where the tick keeps the foreman's books.
func BooksFile(h home.Rig) string { return h.Facts("foreman.json") }

// Books returns the foreman's books. Missing or damaged ones are empty: all is then unknown until the next reading.
func Books(h home.Rig) *foreman.Books {
	books, err := files.ReadJSON[foreman.Books](BooksFile(h))
	if err != nil {
		return &foreman.Books{}
	}
	books.Mend()
	return &books
}

// Now is the rig's time in the operator's zone.
func Now() time.Time { return clock.Now().In(time.Local) }

// Situation gathers what admission looks at. The tick and `may-i` both decide on it. With an error,
// it returns as much as it could gather.
func Situation(h home.Rig, live *rig.Rig, view ledger.View, books *foreman.Books, running map[string]bool) (*foreman.Situation, error) {
	s := &foreman.Situation{Now: Now(), Limits: live.Limits, Table: live.Seats, Books: books, Running: running}
	if live.Limits.Host {
		s.Host = Host(h)
	}
	switch hold, err := view.Held(); {
	case err != nil:
		return s, err
	case hold == nil:
	case hold.Kind == ledger.Pause:
		s.Paused = hold.String()
	default:
		s.Draining = hold.String()
	}
	retries, err := view.Retries()
	if err != nil {
		return s, err
	}
	for name, account := range books.Accounts {
		account.Forget(clock.Past(retries[name]))
	}
	s.InReview, err = view.Count(ledger.InReview)
	return s, err
}

// Current is the situation as the tick's files have it, whether or not the tick is running.
func Current(l *ledger.Ledger) (*rig.Rig, *foreman.Situation, error) {
	live, err := l.Live()
	if err != nil {
		return nil, nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, nil, err
	}
	running, supervised := map[string]bool{}, seat.Supervision(l.Home).PID != 0
	for _, row := range live.Seats {
		if state := seat.Load(l.Home, row.Name).State; foreman.InTurn(state) && (supervised || seat.Running(l.Home, row.Name)) {
			running[row.Name] = true
		}
	}
	s, err := Situation(l.Home, live, view, Books(l.Home), running)
	return live, s, err
}

// MayI decides whether the named seat may be given its usual work. With no name, it decides whether a new ticket
// may start at any builder's desk, and names the hold that lifts first.
func MayI(l *ledger.Ledger, name string) (foreman.Decision, error) {
	live, s, err := Current(l)
	if err != nil {
		return foreman.Decision{}, err
	}
	if name == "" {
		return s.AdmitAny(), nil
	}
	row, err := live.Seat(name)
	return s.Admit(row, foreman.UsualWork(row.Type)), err
}
