package audit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gitrig/pkg/ledger"
	"gitrig/pkg/seat"
)

// progress is where the last pass stopped.
type progress struct {
	Pass time.Time `json:"pass"`
	// Entry is the last journal entry that was read, and EntryTime tells it from another with its number.
	Entry     int64     `json:"entry"`
	EntryTime time.Time `json:"entry_time"`
	// Counted is the time up to which the seats' hours are counted, and Causes is what each was doing then.
	Counted time.Time             `json:"counted"`
	Causes  map[string]seat.Cause `json:"causes"`
	// Shifts and Usage are how much of each day's file has been read.
	Shifts map[string]int64 `json:"shifts"`
	Usage  map[string]int64 `json:"usage"`
}

func (s *session) progress() progress {
	p := progress{Causes: map[string]seat.Cause{}}
	s.load(&p, "SELECT state FROM progress")
	return p
}

// Outcome is what one pass read.
type Outcome struct {
	At        time.Time `json:"at"`
	Entries   int       `json:"entries"`
	Responses int       `json:"responses"`
	Probes    []Probe   `json:"probes"`
	// Warnings names each source that could not be read. The rest of the pass stands.
	Warnings []string `json:"warnings"`
}

type pass struct {
	*session
	batch
	progress
	state   *ledger.Ledger
	ways    map[string]*way // the tickets that this pass has changed and not yet written
	outcome Outcome
}

// Pass reads all that is new, in one transaction, so it can be repeated or killed at any point.
// It asks for the time once it has its turn and the probes have run.
func (s *Store) Pass(ctx context.Context, state *ledger.Ledger, clock func() time.Time) (Outcome, error) {
	lock, err := s.lock(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer lock.Close()
	live, err := state.Live()
	if err != nil {
		return Outcome{}, err
	}
	runs := runProbes(ctx, s.home, live)
	now := clock()
	view, err := state.View()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Outcome{}, err
	}
	p := &pass{
		batch: batch{now: now, cells: map[cell]*tally{}, levels: map[series]level{}},
		state: state, ways: map[string]*way{}, outcome: Outcome{At: now, Probes: []Probe{}, Warnings: []string{}},
	}
	p.readProbes(runs)
	p.session = s.begin(ctx)
	p.progress = p.session.progress()
	p.exec("DELETE FROM levels") // one that this pass cannot read has no present value
	p.readJournal(view)
	p.readTranscripts()
	p.readUsage(live)
	p.readShifts()
	p.readQueues(live, view)
	p.readQuota()
	p.observe(watched, "", now, 0)
	p.write()
	rollUp(p.session, now)
	p.Pass = now
	p.exec("INSERT OR REPLACE INTO progress VALUES (1, ?)", p.encode(p.progress))
	if err := p.end(); err != nil {
		return Outcome{}, fmt.Errorf("the auditor's pass failed, and changed nothing: %w", err)
	}
	p.dropOldDays(seat.ShiftsDir(s.home), p.Shifts)
	p.dropOldDays(usageDir(s.home), p.Usage)
	return p.outcome, nil
}

func (p *pass) warn(err error) {
	if err != nil {
		p.outcome.Warnings = append(p.outcome.Warnings, err.Error())
	}
}

// maxPending bounds the memory of a pass that has a long history to catch up on.
const maxPending = 20_000

func (p *pass) writeIfFull() {
	if len(p.ways)+len(p.cells) > maxPending {
		p.write()
	}
}

func (p *pass) write() {
	for id, w := range p.ways {
		p.exec("INSERT OR REPLACE INTO tickets VALUES (?, ?)", id, p.encode(w))
	}
	clear(p.ways)
	p.flush(p.session)
}
