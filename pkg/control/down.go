package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/cluster"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
)

// tickGrace gives the tick time to end its gates and finish a push.
const tickGrace = 15 * time.Second

// Down stops the tick, every seat and all that they started. Tickets, clones and sessions stay for the next Up.
// It needs no readable STATE, so that a damaged rig can still be stopped.
func Down(ctx context.Context, h home.Rig) error {
	if !files.Exists(h.Private()) {
		return nil
	}
	_, wasUp := Wanted(h)
	if err := os.RemoveAll(intentPath(h)); err != nil {
		return err
	}
	// A tick may start a keeper just as the first is being stopped.
	err := errors.Join(files.Sync(h.Private()), stop(h, KeeperCommand), stop(h, TickCommand), stop(h, KeeperCommand), cluster.Down(ctx, h), stopSeats(ctx, h))
	if landing.Sweep(h); !wasUp {
		return err
	}
	// The rig is down whatever was left over, and a second `down` would not journal it.
	l, unreadable := ledger.Open(h, nil)
	if unreadable != nil {
		return errors.Join(err, unreadable)
	}
	return errors.Join(err, logEvent(l, journal.RigDown))
}

// stop ends the process that runs a background command. Its lock, not its record, proves that it has gone.
func stop(h home.Rig, command string) error {
	lock := lockOf(h, command)
	defer lock.Close()
	var asked proc.ID
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if free, err := lock.TryLock(); free || err != nil {
			return err
		}
		switch id := processOf(h, command); {
		case time.Since(began) > 2*tickGrace:
			return fmt.Errorf("the %s (pid %d) did not stop", command, id.PID)
		case time.Since(began) > tickGrace:
			proc.Family{Roots: []proc.ID{id}}.End(0)
		case id != asked:
			id.Signal(syscall.SIGTERM)
			asked = id
		}
	}
}

func stopSeats(ctx context.Context, h home.Rig) error {
	var everyone proc.Family
	records := map[string]seat.Record{}
	for _, name := range seat.Recorded(h) {
		records[name] = seat.Load(h, name)
		if launch := records[name].Launch; launch != nil {
			everyone.Roots, everyone.Marks = append(everyone.Roots, launch.Runner), append(everyone.Marks, launch.Mark)
		}
	}
	survivors := proc.Survived(everyone.End(proc.Grace))
	panes, err := seat.HostOf(h)
	if err != nil {
		return errors.Join(survivors, err)
	}
	errs := []error{survivors, panes.Close(ctx)}
	for name, record := range records {
		if record.State == provider.Stopped && record.Launch == nil {
			continue
		}
		record.State, record.Reason, record.Cause, record.Since, record.Launch = provider.Stopped, "", "", clock.Now(), nil
		errs = append(errs, seat.Store(h, name, record), seat.Shift{Time: record.Since, Seat: name, State: record.State}.Append(h))
	}
	return errors.Join(errs...)
}
