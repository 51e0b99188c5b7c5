package tick

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/cluster"
	"gitrig/pkg/fault"
	"gitrig/pkg/host"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/place"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// placeFor returns where LIVE has a seat start, once it has left any other place with its work saved.
func (t *Tick) placeFor(live *rig.Rig, name string) (place.Place, error) {
	if !live.Nomad.Hosts(name) {
		return t.here(), cluster.Vacate(t.ctx, t.home, name, "")
	}
	if err := cluster.Vacate(t.ctx, t.home, name, live.Nomad.Address); err != nil {
		return nil, err
	}
	if err := maintain.SaveLocalClones(t.ctx, t.ledger, live, func(other string) bool { return other == name }); err != nil {
		return nil, err
	}
	return cluster.PlaceOf(t.home, live.Nomad, name, "")
}

func (t *Tick) here() place.Place { return place.Local{Home: t.home, Host: t.host} }

// placeOf returns where a launch was started.
func (t *Tick) placeOf(name string, launch seat.Launch) (place.Place, error) {
	if !launch.Remote {
		return t.here(), nil
	}
	return cluster.PlaceOfLaunch(t.home, name, launch.Pane)
}

// findPane is host.Find at the place of a launch.
func (t *Tick) findPane(name string, launch seat.Launch) (host.Host, host.Pane, error) {
	at, err := t.placeOf(name, launch)
	if err != nil {
		return nil, host.Pane{}, err
	}
	pane, err := host.Find(t.ctx, at.Panes(), name, launch.Pane)
	return at.Panes(), pane, err
}

// sighting is what a node last said of a launch's pane. The loop never waits for a node, so it goes by this.
type sighting struct {
	asking bool
	at     time.Time
	pane   host.Pane
	err    error
}

// sightingLasts is how long a node's word on a pane is taken before it is asked again.
const sightingLasts = 2 * time.Second

// sight returns the pane of a seat's launch. On a node it is NotYet while the answer is on its way.
func (p *pass) sight(s *occupant) (host.Pane, error) {
	launch, seen := *s.Launch, s.sighting
	if !launch.Remote {
		_, pane, err := p.findPane(s.name, launch)
		return pane, err
	}
	if seen != nil && !seen.asking && p.now.Sub(seen.at).Abs() < sightingLasts {
		return seen.pane, seen.err
	}
	if seen == nil || !seen.asking {
		asked := &sighting{asking: true}
		s.sighting = asked
		p.aside(func() func() {
			_, pane, err := p.findPane(s.name, launch)
			return func() { *asked = sighting{at: clock.Now(), pane: pane, err: err} }
		})
	}
	return host.Pane{}, fault.NotYet.Errorf("its node has yet to answer")
}

// gone reports whether the runner of a launch that has no connection is known to have ended.
func (p *pass) gone(s *occupant) bool {
	if !s.Launch.Remote {
		return !s.Launch.Runner.Alive()
	}
	pane, err := p.sight(s)
	return pane.Dead || fault.Is(err, fault.NotFound)
}

// moveClaims hands a seat that has changed machines its tickets again, with the mail that waits about them. The new
// claims fence off the old machine's copy of the seat, and have the new one go on from the saved work.
func moveClaims(c *ledger.Change, name string, to seat.Node) error {
	held, err := seat.Holdings(c.View)
	if err != nil {
		return err
	}
	waiting, err := c.Mail(name)
	if err != nil {
		return err
	}
	why := name + " has moved to the rig's own machine"
	if to.Remote() {
		why = fmt.Sprintf("%s has moved to node %s", name, to.Name)
	}
	for _, seen := range held[name] {
		t, err := c.Ticket(seen.ID)
		if err != nil {
			return err
		}
		t.Renew()
		c.Save(t, journal.TicketResumed, why)
		for _, m := range waiting {
			if m.IsAbout(seen) {
				m.Claim = t.Claim
				if _, err := c.Send(m); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// gather brings in the work of a ticket's former builders from other machines. One that is out of reach has left
// what it last saved.
func (t *Tick) gather(live *rig.Rig, builder string, work *ticket.Ticket) {
	if live.Nomad.Seats == nil || work.State != ticket.Building {
		return
	}
	former := func(name string) bool { return name != builder && slices.Contains(work.Writers, name) }
	if err := maintain.SaveClones(t.ctx, t.ledger, live, former); err != nil {
		t.log.Warn("a ticket goes on from what its last builder had saved", "ticket", work.ID, "error", err)
	}
}

// serveNodes keeps a door open at the address in LIVE, and at any other that a job was told to dial.
func (p *pass) serveNodes() (err error) {
	if p.live.Nomad.Door == "" && p.gateways != nil && len(p.gateways) == 0 {
		return nil
	}
	if p.gateways == nil {
		p.gateways = map[string]io.Closer{}
	} else if _, open := p.gateways[p.live.Nomad.Door]; open && len(p.gateways) == 1 {
		return nil
	}
	wanted := cluster.Doors(p.home)
	wanted[p.live.Nomad.Door] = true
	for address, gateway := range p.gateways {
		if !wanted[address] {
			err = errors.Join(err, gateway.Close())
			delete(p.gateways, address)
		}
	}
	for address := range wanted {
		if address == "" || p.gateways[address] != nil {
			continue
		}
		gateway, failure := cluster.Listen(p.ctx, p.ledger, address)
		if err = errors.Join(err, failure); failure == nil {
			p.gateways[address] = gateway
		}
	}
	return err
}

// sweepNodes removes the jobs of gates and suites whose process has died.
func (t *Tick) sweepNodes() {
	t.every(time.Minute/4, "removing abandoned jobs", func() error { return cluster.Sweep(t.ctx, t.home) })
}
