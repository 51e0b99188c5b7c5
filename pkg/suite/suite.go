// Package suite runs a project's long test suites, one at a time, each in a pane that outlives whoever launched it.
package suite

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/proc"
)

// The journal's record of a run.
const (
	Started journal.Kind = "suite.started"
	Ended   journal.Kind = "suite.ended"
)

// Result is how a run stands.
type Result string

// The results.
const (
	Running   Result = "running"
	Passed    Result = "passed"
	Failed    Result = "failed"
	Cancelled Result = "cancelled"
	Lost      Result = "lost" // its process died, or it could not be run
)

// Run is one run of a suite on one commit.
type Run struct {
	ID      int       `json:"id"`
	Suite   string    `json:"suite"`
	Project string    `json:"project"`
	Ticket  string    `json:"ticket,omitempty"`
	Commit  string    `json:"commit"`
	By      string    `json:"by"`
	Result  Result    `json:"result"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Log     string    `json:"log"`
	// Process is the one that must be alive for the run to be: first the launcher, then the pane's.
	Process proc.ID `json:"process,omitzero"`
	// Writers are the seats whose confinement it gets.
	Writers []string `json:"writers,omitempty"`
}

// latestPath holds the number of the newest run. While that one is running, it has the run lock.
const latestPath = "suites/latest.json"

func runPath(id int) string { return fmt.Sprintf("suites/runs/%04d/%02d.json", id/100, id%100) }

// String describes the run in a line.
func (r Run) String() string {
	return fmt.Sprintf("run %d of suite %s on %s", r.ID, r.Suite, git.Short(r.Commit))
}

// dead reports whether the run has stopped without saying so.
func (r Run) dead() bool { return r.Result == Running && !door.Confined() && !r.Process.Alive() }

func stored(v ledger.View, id int) (Run, error) {
	run, _, err := ledger.Get[Run](v, runPath(id))
	return run, err
}

func latest(v ledger.View) (Run, error) {
	id, _, err := ledger.Get[int](v, latestPath)
	if err != nil || id == 0 {
		return Run{}, err
	}
	return stored(v, id)
}

func (r Run) observed() Run {
	if r.dead() {
		r.Result = Lost
	}
	return r
}

// Find returns the run with this number, or the newest for "".
func Find(v ledger.View, id string) (run Run, err error) {
	if id == "" {
		run, err = latest(v)
	} else if number, notNumber := strconv.Atoi(id); notNumber == nil && number > 0 {
		run, err = stored(v, number)
	}
	if err == nil && run.ID == 0 {
		err = fault.NotFound.Errorf("there is no run %s: `gitrig e2e list` shows them", cmp.Or(id, "yet"))
	}
	return run.observed(), err
}

// Holder returns the run that has the lock, or nil.
func Holder(v ledger.View) (*Run, error) {
	run, err := latest(v)
	if run.observed().Result != Running {
		return nil, err
	}
	return &run, nil
}

// List returns the newest runs, newest first.
func List(v ledger.View, limit int) ([]Run, error) {
	runs := []Run{}
	run, err := latest(v)
	for ; run.ID > 0 && err == nil && len(runs) < limit; run, err = stored(v, run.ID-1) {
		runs = append(runs, run.observed())
	}
	return runs, err
}

// Abandoned reports whether the run that has the lock is dead, so that Reap has work to do.
func Abandoned(v ledger.View) (bool, error) {
	run, err := latest(v)
	return run.dead(), err
}

// Reap frees the lock of a dead run, and tells whoever launched it.
func Reap(c *ledger.Change) error {
	run, err := latest(c.View)
	if !run.dead() {
		return err
	}
	return finish(c, run.ID, Lost, "its process died")
}

// finish records a run's result, unless it has one, and mails it to the seat that launched it.
func finish(c *ledger.Change, id int, result Result, detail string) error {
	run, err := stored(c.View, id)
	if run.Result != Running {
		return err
	}
	run.Result, run.Ended, run.Process = result, c.Now, proc.ID{}
	c.Put(runPath(id), run)
	news := fmt.Sprintf("The %s: %s (%s). Its log is %s", run, result, detail, run.Log)
	c.Log(journal.Entry{Kind: Ended, Ticket: run.Ticket, Text: news, Data: map[string]string{"suite": run.Suite, "result": string(result), "log": run.Log}})
	if !(ledger.Actor{Name: run.By}).IsSeat() {
		return nil
	}
	// The lock must come free even if the seat has left the table or takes no mail.
	if _, err := c.Send(mail.Message{To: run.By, Text: news + "\n"}); fault.Is(err, fault.Failed) {
		return err
	}
	return nil
}
