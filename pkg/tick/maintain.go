package tick

import (
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/production"
	"gitrig/pkg/provider"
	"gitrig/pkg/suite"
)

// maintain frees the lock of a dead suite run, and saves seats' work for them once a drain is past its deadline.
func (p *pass) maintain() error {
	if drain, err := p.view.Hold(ledger.Drain); err != nil {
		return err
	} else if drain != nil && p.due(drain.Deadline) {
		p.saveForSeats(drain.Deadline)
	}
	abandoned, err := suite.Abandoned(p.view)
	if abandoned {
		p.write(suite.Reap)
		p.beside.Go(func() { landing.Sweep(p.home) })
	}
	return err
}

// saveForSeats saves each seat's work once, as soon as it is out of its turn. It ends no turn: only the operator does.
func (p *pass) saveForSeats(deadline time.Time) {
	due := map[string]bool{}
	for name, s := range p.seats {
		if s.State != provider.Busy && s.State != provider.Starting && !s.savedFor.Equal(deadline) {
			due[name], s.savedFor = true, deadline
		}
	}
	if live := p.live; len(due) > 0 {
		p.beside.Go(func() {
			if err := maintain.SaveClones(p.ctx, p.ledger, live, func(name string) bool { return due[name] }); err != nil {
				p.log.Warn("work could not be saved for the drain", "error", err)
			}
		})
	}
}

// serveMaintenance does for a confined seat what it cannot do itself.
func (t *Tick) serveMaintenance(name string, knock door.Knock) (any, error) {
	actor := ledger.Actor{Name: name}
	switch knock.Verb {
	case suite.LaunchVerb:
		return door.Decode(knock, func(request suite.Request) (any, error) { return suite.Launch(t.ctx, t.ledger, actor, request) })
	case suite.CancelVerb:
		return door.Decode(knock, func(id string) (any, error) { return suite.Cancel(t.ctx, t.ledger, actor, id) })
	case production.DoorVerb:
		return door.Decode(knock, func(words []string) (any, error) { return production.Run(t.ctx, t.ledger, actor, words) })
	}
	return nil, fault.Refused.Errorf("%q is not a call that a seat may make", knock.Verb)
}
