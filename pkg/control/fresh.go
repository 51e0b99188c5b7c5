package control

import (
	"context"

	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/seat"
)

// Freshen gives a seat a blank session, and returns once it is ready. On a rig that is down, the next Up starts it blank.
func Freshen(ctx context.Context, l *ledger.Ledger, name string, progress func(string)) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	if _, err := live.Seat(name); err != nil {
		return err
	}
	_, up := Wanted(l.Home)
	if record := seat.Load(l.Home, name); up {
		err = Order(ctx, l.Home, Fresh, name)
	} else if record.Session != "" {
		record.Session = ""
		err = seat.Store(l.Home, name, record)
	}
	if err != nil {
		return err
	}
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		c.Log(journal.Entry{Kind: journal.SeatFresh, Seat: name})
		return nil
	})
	if err != nil || !up {
		return err
	}
	return AwaitSeats(ctx, l.Home, []string{name}, progress)
}
