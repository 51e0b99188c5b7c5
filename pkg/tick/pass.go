package tick

import (
	"errors"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// pass is one look at the rig. Its duties decide from one view, and their changes become one commit.
type pass struct {
	*Tick
	now    time.Time
	intent control.Intent
	view   ledger.View
	hold   *ledger.Hold
	// held has the tickets in review or being built, by holder. Those under "" wait for a desk.
	held map[string][]ticket.Summary
	// standing has the notices that stand.
	standing map[notice.Cause]notice.Notice

	writes []func(*ledger.Change) error
	next   time.Duration
}

// pass runs every duty and returns the time until the next pass is due. One duty's failure stops no other.
func (t *Tick) pass(intent control.Intent) time.Duration {
	p := &pass{Tick: t, now: clock.Now(), intent: intent, next: slowTimer}
	trouble := t.reload()
	if err := p.observe(); err != nil {
		t.beat(errors.Join(trouble, err))
		return time.Second
	}
	for _, duty := range []func() error{
		p.rewind, p.serveNodes, p.seatTable, p.weigh, p.supervise, p.drift, p.settle, p.heal, p.curb, p.assign, p.deliver,
		p.routeQuestions, p.maintain, p.reckon, p.commit, p.record,
	} {
		trouble = errors.Join(trouble, duty())
	}
	t.beat(trouble)
	for _, f := range t.afterPass {
		f()
	}
	t.afterPass = nil
	return p.next
}

func (p *pass) observe() (err error) {
	if p.view, err = p.ledger.View(); err != nil {
		return err
	}
	if p.hold, err = p.view.Held(); err != nil {
		return err
	}
	notices, err := p.view.Notices()
	if err != nil {
		return err
	}
	p.standing = map[notice.Cause]notice.Notice{}
	for _, n := range notices {
		p.standing[n.Cause] = n
	}
	p.held, err = seat.Holdings(p.view)
	return err
}

// due reports whether a time has come. If it has not, a pass will be made then.
func (p *pass) due(at time.Time) bool {
	if wait := at.Sub(p.now); wait > 0 {
		p.next = min(p.next, wait)
		return false
	}
	return true
}

// write adds a change to the pass's commit. STATE may have moved since the view, so it must check again.
func (p *pass) write(change func(*ledger.Change) error) { p.writes = append(p.writes, change) }

// move is write for a ticket. It does nothing if the ticket has moved on since the view.
func (p *pass) move(seen ticket.Summary, change func(*ledger.Change, *ticket.Ticket) error) {
	p.write(func(c *ledger.Change) error {
		t, err := c.Ticket(seen.ID)
		if err != nil || t.Claim != seen.Claim || t.State != seen.State || t.Ready() != seen.Ready() {
			return err
		}
		return change(c, t)
	})
}

// notify keeps a notice standing for just as long as its cause does.
func (p *pass) notify(n notice.Notice, cause bool) {
	if _, stands := p.standing[n.Cause]; stands == cause {
		return
	}
	p.write(func(c *ledger.Change) error {
		if cause {
			c.Raise(n)
		} else {
			c.Clear(n.Cause)
		}
		return nil
	})
}

func (p *pass) commit() error {
	apply := func(writes ...func(*ledger.Change) error) error {
		return p.ledger.Update(ledger.System, func(c *ledger.Change) error {
			for _, write := range writes {
				if err := write(c); err != nil && !errors.Is(err, ticket.ErrAlready) {
					return err
				}
			}
			return nil
		})
	}
	if len(p.writes) == 0 || apply(p.writes...) == nil {
		return nil
	}
	// One bad change must not hold up the others.
	var first error
	for _, write := range p.writes {
		if err := apply(write); first == nil {
			first = err
		}
	}
	return first
}
