package maintain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"gitrig/pkg/cluster"
	"gitrig/pkg/control"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// Requeue returns the tickets of stopped or removed seats to the queue, with their branches and notes.
func Requeue(ctx context.Context, l *ledger.Ledger) (returned []ticket.Summary, err error) {
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	held, err := seat.Holdings(view)
	if err != nil {
		return nil, err
	}
	// A seat that runs at any time after this may have work that the save missed, so its tickets stay.
	awaySince := map[string]time.Time{}
	for name := range held {
		if record := seat.Load(l.Home, name); name != "" && (ledger.Actor{Name: name}).IsSeat() && !record.Launch.Running() {
			awaySince[name] = record.Since
		}
	}
	saved := func(name string) bool { _, ok := awaySince[name]; return ok }
	stayedAway := func(name string) bool {
		record := seat.Load(l.Home, name)
		return !record.Launch.Running() && record.Since.Equal(awaySince[name])
	}
	if err := SaveClones(ctx, l, live, saved); err != nil {
		return nil, fmt.Errorf("no ticket was moved, as work could not be saved: %w", err)
	}
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		for seen, err := range c.Tickets(ledger.InReview, ledger.Building) {
			if err == nil && saved(seen.Seat) && stayedAway(seen.Seat) {
				returned = append(returned, seen)
				err = c.Requeue(seen.ID, seen.Seat+" is not running")
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return returned, err
}

// Relaunch stops a seat's agent, starts it again in its session, and waits until it is ready.
func Relaunch(ctx context.Context, h home.Rig, name string, progress func(string)) error {
	if err := control.Order(ctx, h, control.Relaunch, name); err != nil {
		return err
	}
	return control.AwaitSeats(ctx, h, []string{name}, progress)
}

// Orient briefs a seat again from the store: with its ticket if it holds one, and otherwise with its place in the rig.
func Orient(l *ledger.Ledger, name string) (on string, err error) {
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		live, err := c.Live()
		if err != nil {
			return err
		}
		row, err := live.Seat(name)
		if err != nil {
			return err
		}
		held, err := seat.Holdings(c.View)
		if err != nil {
			return err
		}
		brief := fmt.Sprintf("You are %s, a seat of type %s in the rig %s. Your guidance is in %s: CULTURE.md, and your role under agents/.\n",
			row.Name, row.Type, l.Home.Name, l.Home.Live())
		current, holds := seat.Current(held[row.Name])
		if !holds {
			_, err = c.Send(mail.Message{To: row.Name, Text: brief + "You hold no ticket. End your turn; work comes as a message.\n"})
			return err
		}
		t, err := c.Ticket(current.ID)
		if err != nil {
			return err
		}
		// A seat in mid-turn keeps its claim, so that its submission is not refused.
		if on = t.ID; seat.Load(l.Home, row.Name).State == provider.Busy {
			brief += mail.Reminder(t.Summary)
		} else {
			t.Renew()
			c.Save(t, journal.TicketResumed, "its holder is briefed again")
		}
		_, err = c.Send(mail.Message{To: row.Name, Text: brief, Ticket: t.ID, Claim: t.Claim})
		return err
	})
	return on, err
}

// Rebuild recreates every seat from the table: a new clone with the old one's work saved, and a blank session.
func Rebuild(ctx context.Context, l *ledger.Ledger, progress func(string)) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	for _, row := range live.Seats {
		if state := seat.Load(l.Home, row.Name).State; seat.Running(l.Home, row.Name) && (state == provider.Busy || state == provider.Asking) {
			return fault.Refused.Errorf("%s is %s, and would lose its turn: run `gitrig drain start REASON` or `gitrig down` first", row.Name, state)
		}
	}
	if err := control.Down(ctx, l.Home); err != nil {
		return err
	}
	clones, err := existingClones(l.Home, live)
	if err != nil {
		return err
	}
	err = eachClone(clones, func(_ int, clone seat.Clone) error {
		kept, err := retire(ctx, l, clone)
		if kept != "" {
			progress(fmt.Sprintf("the old clone of %s is kept as %s", clone.Seat.Name, kept))
		}
		return err
	})
	err = errors.Join(err, cluster.StartAfresh(l.Home))
	for _, name := range seat.Recorded(l.Home) {
		err = errors.Join(err, seat.Forget(l.Home, name))
	}
	if err != nil {
		return fmt.Errorf("the rig is down, and `gitrig up` starts it as it is: %w", err)
	}
	return control.Up(ctx, l, control.Intent{}, progress)
}

// retire removes a clone once its work is saved. One that cannot be read, or that holds more than a save copies, is moved aside whole.
func retire(ctx context.Context, l *ledger.Ledger, clone seat.Clone) (keptAt string, err error) {
	refs, err := clone.Save(ctx)
	if err == nil {
		err = clone.RecordSaved(l, refs)
	}
	if unknown, unreadable := unsavable(ctx, clone); err != nil || unreadable != nil || unknown != "" {
		return clone.MoveAside()
	}
	return "", os.RemoveAll(clone.Dir)
}

// SetUp makes the clones of the named seats, or of all, and runs the project's set-up in each, in parallel.
func SetUp(ctx context.Context, l *ledger.Ledger, names []string, again bool, progress func(string)) error {
	live, err := l.Live()
	if err != nil {
		return err
	}
	// A clone's pushes go through the rig's own binary.
	if err := control.PinIfNew(l.Home); err != nil {
		return err
	}
	rows := slices.DeleteFunc(slices.Clone(live.Seats), func(row rig.Seat) bool { return row.Disabled != "" || len(names) > 0 })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		row, err := live.Seat(name)
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	var clones []seat.Clone
	for _, row := range rows {
		if live.Nomad.Hosts(row.Name) {
			if len(names) > 0 {
				return fault.Refused.Errorf("%s runs on a node, which sets its clone up as the seat starts: `gitrig relaunch %[1]s` tries a failed set-up again", row.Name)
			}
			progress(row.Name + " is left out: its node sets it up as it starts")
			continue
		}
		own, err := seat.ClonesOf(l.Home, live, row)
		if err != nil {
			return err
		}
		clones = append(clones, own...)
	}
	var counting sync.Mutex
	finished := 0
	return eachClone(clones, func(_ int, clone seat.Clone) (err error) {
		began := time.Now()
		if again {
			err = clone.ForgetSetUp()
		}
		if err == nil {
			err = clone.Ensure(ctx)
		}
		outcome := "is ready"
		if err != nil {
			outcome = "failed"
		}
		counting.Lock()
		defer counting.Unlock()
		finished++
		progress(fmt.Sprintf("[%d/%d] %s/%s %s (%.1f s)", finished, len(clones), clone.Seat.Name, clone.Mirror.Name, outcome, time.Since(began).Seconds()))
		return err
	})
}
