package landing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/notice"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// line is one project's train. One goroutine runs it.
type line struct {
	*train
	project string
	hints   hints
	board   board

	// A line that waits starts no process until its inputs or a watched path change, or it is due.
	inputs  string
	changed time.Time // when they last did
	rest    pause
	// watched holds the paths in the operator's checkout that a ticket waits for, and looks how they were before the last round.
	watched []string
	looks   string

	failures int       // rounds in a row that ended in an error
	troubled time.Time // since when every round has met trouble

	// fetched is the target, if nothing slow has happened since it was asked for.
	fetched *mirror.Target
	picks   picks
	// order holds the tickets of the last stack, which keep their places so that its results stay of use.
	order []string
	// stackedOn is the target of the last stack, and overtaken counts how often others have moved it since the last landing.
	stackedOn string
	overtaken int
	// sightings are by ticket.
	sightings map[string]*sighting
	pinned    pin
	// alone is set once the gate has failed beside another and passed by itself.
	alone bool
}

// rest is how long a line waits after a round, unless its inputs change.
type rest = time.Duration

const (
	goOn rest = 0
	idle rest = 24 * time.Hour
)

// pause is a wait by the wall clock, which ends early if that is set back.
type pause struct {
	began  time.Time
	length time.Duration
}

func (p pause) left() time.Duration { return clock.Past(p.began).Add(p.length).Sub(clock.Now()) }

func (ln *line) run(ctx context.Context) {
	ln.report(ln.board.show(Activity{}))
	defer ln.stand()
	for ctx.Err() == nil {
		if wait := ln.turn(ctx); wait > 0 {
			select {
			case <-ctx.Done():
			case <-ln.hints:
			case <-time.After(wait):
			}
		}
	}
}

// turn runs a round if one is called for.
func (ln *line) turn(ctx context.Context) rest {
	r, err := ln.observe()
	inputs := fmt.Sprint(err)
	if err == nil {
		inputs = r.inputs()
	}
	looks := looksOf(ln.watched)
	if wait := ln.rest.left(); wait > 0 && inputs == ln.inputs && looks == ln.looks {
		return wait
	}
	if ln.watched = nil; inputs != ln.inputs {
		ln.changed = clock.Now()
	}
	var wait rest
	if err == nil {
		wait, err = r.run(ctx)
	}
	if ctx.Err() != nil {
		return goOn
	}
	if err == nil {
		ln.failures = 0
	} else {
		wait = ln.stall(r, err)
	}
	ln.escalate(r)
	if wait > 0 {
		ln.fetched, ln.pinned = nil, pin{}
		ln.dropSlot()
		ln.report(ln.board.show(r.activity))
	}
	ln.inputs, ln.looks, ln.rest = inputs, looks, pause{clock.Now(), wait}
	return wait
}

// patience is how long trouble may last before it is put to the operator.
const patience = 5 * time.Minute

// stall deals with a failure that is no ticket's fault, such as a remote that is away or a full disk.
func (ln *line) stall(r *round, cause error) rest {
	ln.failures++
	wait := backOff(ln.failures)
	r.trouble = text.Clip(text.Line(cause.Error()), 1000)
	r.activity.Waiting = fmt.Sprintf("%s (trying again every %s)", r.trouble, text.Age(wait))
	r.activity.NeedsOperator = fault.Is(cause, fault.Invalid)
	ln.Log.Warn("landing waits", "project", ln.project, "error", r.trouble, "retry", wait)
	return wait
}

// escalate keeps one notice standing for as long as trouble lasts.
func (ln *line) escalate(r *round) {
	if r.trouble == "" && r.cutShort {
		return
	}
	if r.trouble == "" {
		ln.troubled = time.Time{}
	} else if ln.troubled.IsZero() {
		ln.troubled = clock.Now()
	}
	lasting := r.trouble != "" && (r.stalled || r.activity.NeedsOperator || clock.Now().Sub(ln.troubled) >= patience)
	if lasting == r.stalled {
		return
	}
	ln.report(ln.update(func(c *ledger.Change) error {
		if lasting {
			c.Raise(notice.Notice{Cause: ln.cause(NoticeStalled), Text: fmt.Sprintf("Landing in %s waits: %s. It goes on by itself afterwards.", ln.project, r.trouble)})
		} else {
			c.Clear(ln.cause(NoticeStalled))
		}
		return nil
	}))
}

// stand leaves no sign of work in progress when the line stops.
func (ln *line) stand() {
	ln.dropSlot()
	ln.report(ln.board.show(Activity{}))
}

func (ln *line) dropSlot() {
	view, err := ln.ledger.View()
	if err != nil {
		return
	}
	if slot, _ := view.Slot(ln.project); slot.Holder == ledger.System.Name {
		ln.report(ln.update(func(c *ledger.Change) error {
			c.DropSlot(ln.project)
			return nil
		}))
	}
}

func (ln *line) update(apply func(*ledger.Change) error) error {
	return ln.ledger.Update(ledger.System, apply)
}

func (ln *line) cause(kind notice.Kind) notice.Cause {
	return notice.Cause{Kind: kind, Subject: ln.project}
}

// report logs the failure of something that the next round does again.
func (ln *line) report(err error) {
	if err != nil {
		ln.Log.Warn("landing", "project", ln.project, "error", err)
	}
}

// observe reads all that a round starts from. It returns a round even with an error.
func (ln *line) observe() (*round, error) {
	r := &round{line: ln, activity: Activity{Waits: map[string]string{}}}
	var err error
	if r.view, err = ln.ledger.View(); err != nil {
		return r, err
	}
	if _, r.stalled, err = r.view.Notice(ln.cause(NoticeStalled)); err != nil {
		return r, err
	}
	if r.live, err = ln.ledger.Live(); err != nil {
		return r, err
	}
	if r.queue, err = Queue(r.view, r.live, ln.project); err != nil {
		return r, err
	}
	if r.standing, err = readStanding(r.view, ln.project); err != nil {
		return r, err
	}
	if r.pulls, err = ledger.All[pull](r.view, pullsDir(ln.project)); err != nil {
		return r, err
	}
	if r.hold, err = r.view.Held(); err != nil {
		return r, err
	}
	if r.slot, err = r.view.Slot(ln.project); err != nil || r.slot.Holder == ledger.System.Name {
		r.slot = ledger.Slot{}
	}
	place := func(t ticket.Summary) int {
		if i := slices.Index(ln.order, t.ID); i >= 0 {
			return i
		}
		return len(ln.order)
	}
	slices.SortStableFunc(r.queue, func(a, b ticket.Summary) int { return place(a) - place(b) })
	return r, err
}

// inputs changes when a line that waits should look again at once.
func (r *round) inputs() string {
	var claims []string
	for _, t := range r.queue {
		claims = append(claims, fmt.Sprint(t.ID, t.Claim, t.Priority, t.Waiting))
	}
	slices.Sort(claims)
	return fmt.Sprint(r.live.Dir, r.hold != nil, r.slot, r.standing.Doubted, strings.Join(claims, " "))
}
