package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/cluster"
	"gitrig/pkg/git"
	"gitrig/pkg/install"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/suite"
	"gitrig/pkg/text"
)

// Drained is the journal's record of a drain's snapshot.
const Drained journal.Kind = "rig.drained"

// DrainStatus is how far a drain has come.
type DrainStatus struct {
	Drained  bool         `json:"drained"`
	Hold     *ledger.Hold `json:"hold"`
	Busy     []Busy       `json:"busy"`
	Snapshot *Snapshot    `json:"snapshot,omitempty"`
}

// Busy is one thing that a drain still waits for.
type Busy struct {
	What string `json:"what"`
	Seat string `json:"seat,omitempty"`
	Why  string `json:"why"`
}

// Snapshot names the rig's files and state when it was first found drained.
type Snapshot struct {
	Live  string    `json:"live"`
	State string    `json:"state"`
	At    time.Time `json:"at"`
}

// CheckDrain looks at everything that could still be at work, and stops none of it. The first time that
// nothing is, it takes the drain's snapshot.
func CheckDrain(ctx context.Context, l *ledger.Ledger) (DrainStatus, error) {
	status, err := inspectDrain(ctx, l)
	if err != nil || !status.Drained {
		return status, err
	}
	installed, err := install.LiveCommit(ctx, l.Home)
	if err != nil {
		return status, err
	}
	state, err := l.Store.View()
	if err != nil {
		return status, err
	}
	err = l.Update(ledger.System, func(c *ledger.Change) error {
		record, _, err := ledger.Get[drainRecord](c.View, drainPath)
		if err == nil && record.Snapshot == nil {
			record.Snapshot = &Snapshot{Live: installed, State: state.Commit(), At: c.Now}
			c.Put(drainPath, record)
			c.Log(journal.Entry{Kind: Drained, Text: fmt.Sprintf("snapshot of LIVE %s and STATE %s", git.Short(installed), git.Short(state.Commit()))})
		}
		status.Snapshot = record.Snapshot
		return err
	})
	return status, err
}

func inspectDrain(ctx context.Context, l *ledger.Ledger) (status DrainStatus, err error) {
	status.Busy = []Busy{}
	view, err := l.View()
	if err != nil {
		return status, err
	}
	if status.Hold, err = view.Hold(ledger.Drain); status.Hold == nil {
		return status, cmp.Or(err, errNoDrain)
	}
	live, err := l.Live()
	if err != nil {
		return status, err
	}
	overview, err := seat.Survey(l.Home, live, view)
	if err != nil {
		return status, err
	}
	overdue := status.Hold.Overdue(clock.Now())
	for _, s := range overview.Seats {
		// A seat that keeps dying would otherwise be drained and not drained by turns.
		if s.State == provider.Starting && seat.Load(l.Home, s.Name).Crashes.Count > 0 {
			continue
		}
		if why := stillAtWork(s, overdue, overview.Hold.HoldsMail(clock.Now())); why != "" {
			status.Busy = append(status.Busy, Busy{What: "seat " + s.Name, Seat: s.Name, Why: why})
		}
	}
	clones, err := existingClones(l.Home, live)
	if err != nil {
		return status, err
	}
	for _, unsaved := range cluster.ListUnsaved(ctx, l.Home) {
		status.Busy = append(status.Busy, Busy{What: "clone " + unsaved.Seat + "/" + unsaved.Project, Seat: unsaved.Seat, Why: "it has " + unsaved.What})
	}
	locks, err := busyLocks(l, view, live)
	status.Busy = append(status.Busy, slices.Concat(unsavedClones(ctx, clones), locks)...)
	status.Drained = len(status.Busy) == 0 && err == nil
	return status, err
}

// stillAtWork counts mail as work, since it starts a turn, unless mail is being held back.
func stillAtWork(s seat.Status, overdue, mailHeld bool) string {
	switch s.State {
	case provider.Stopped, provider.Dead:
		return ""
	case provider.Idle:
		if s.Mail == 0 || mailHeld {
			return ""
		}
		return "it has yet to take " + text.Count(s.Mail, "message")
	case provider.Limited, provider.LoggedOut:
		if overdue {
			return ""
		}
	}
	if s.Reason != "" {
		return fmt.Sprintf("it is %s: %s", s.State, s.Reason)
	}
	return "it is " + string(s.State)
}

func unsavedClones(ctx context.Context, clones []seat.Clone) []Busy {
	rows := make([]Busy, len(clones))
	_ = eachClone(clones, func(i int, clone seat.Clone) error {
		unsaved, err := clone.Unsaved(ctx)
		if err != nil {
			unsaved = "a repository that cannot be read, which `gitrig rebuild` moves aside: " + err.Error()
		}
		if unsaved != "" {
			rows[i] = Busy{What: "clone " + clone.Seat.Name + "/" + clone.Mirror.Name, Seat: clone.Seat.Name, Why: "it has " + unsaved}
		}
		return nil
	})
	return slices.DeleteFunc(rows, func(row Busy) bool { return row.What == "" })
}

func busyLocks(l *ledger.Ledger, view ledger.View, live *rig.Rig) (rows []Busy, err error) {
	for _, project := range live.ProjectNames() {
		train, err := landing.StatusOf(l.Home, view, live, project)
		if err != nil {
			return nil, err
		}
		if train.Busy() {
			rows = append(rows, Busy{What: "gate " + project, Why: train.Doing()})
		}
		if train.Holder != "" {
			rows = append(rows, Busy{What: "landing slot " + project, Why: train.Slot.Describe(clock.Now())})
		}
	}
	if running := landing.JobsRunning(l.Home); running > 0 && rows == nil {
		rows = append(rows, Busy{What: "gate", Why: text.Count(running, "gate or suite run") + " under way"})
	}
	run, err := suite.Holder(view)
	if run != nil {
		rows = append(rows, Busy{What: "suite lock", Why: fmt.Sprintf("the %s has it, until it ends or `gitrig e2e cancel %d`", run, run.ID)})
	}
	return rows, err
}
