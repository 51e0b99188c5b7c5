package landing

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"gitrig/pkg/fault"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// Seats take turns to run the gate, as dozens of test suites at once would starve the train's own and one another.
// A turn is a lock on a file that even a confined seat can open, and it ends with its process.

func turnLocks(h home.Rig) []*flock.Flock {
	locks := make([]*flock.Flock, max(2, runtime.NumCPU()/2))
	for i := range locks {
		locks[i] = flock.New(h.Facts("gate-turns", strconv.Itoa(i)))
	}
	return locks
}

// offerTurns makes the lock files, which a confined seat cannot.
func offerTurns(h home.Rig) error {
	err := os.MkdirAll(h.Facts("gate-turns"), 0o700)
	for _, lock := range turnLocks(h) {
		_, failure := lock.TryLock()
		err = errors.Join(err, failure, lock.Close())
	}
	return err
}

// awaitTurn waits for a free turn and the foreman's GO, and tells each new reason that it waits for.
func awaitTurn(ctx context.Context, h home.Rig, limits rig.Limits, patience time.Duration, tell func(why string)) (end func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for told := ""; ; {
		end, hold := tryTurn(h, limits)
		if end != nil {
			return end, nil
		}
		if hold.Cause != foreman.Disk && hold.Why() != told {
			told = hold.Why()
			tell(told)
		}
		if hold.Cause == foreman.Disk || ctx.Err() != nil {
			return nil, fault.NotYet.Errorf("the gate was not run, as %s; run it again later, or submit, since landing gates all work", hold.Why())
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func tryTurn(h home.Rig, limits rig.Limits) (end func(), hold foreman.Decision) {
	locks := turnLocks(h)
	for running, lock := range locks {
		// Where no train has offered turns, as on a node, there is no one to share them with.
		if free, err := lock.TryLock(); !free && err == nil {
			continue
		}
		end = func() { _ = lock.Close() }
		if hold = gauges.MayGate(h, limits, running); !hold.Go() {
			end()
			return nil, hold
		}
		return end, hold
	}
	return nil, foreman.Decision{Cause: foreman.Load, Reason: "other seats are running " + text.Count(len(locks), "gate"), Lifts: "when one ends", Override: "limits.host"}
}
