package tick

import (
	"errors"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/cluster"
	"gitrig/pkg/confine"
	"gitrig/pkg/host"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
)

// launch starts a seat's agent, first ending whatever is left of its last launch.
func (p *pass) launch(s *occupant) {
	last, live, row := p.release(s), p.live, s.row
	if s.Row.Provider != row.Provider {
		s.Session = ""
	}
	s.chore, s.engaged = "its clone is being made ready", s.engaged || live.Nomad.Hosts(s.name)
	project, node := s.Project, s.Node
	p.aside(func() func() {
		p.end(s.name, last)
		pane, err := p.start(s, live, row, project, node)
		return func() {
			if s.chore = ""; err != nil {
				p.crashed(s, err.Error())
				return
			}
			if s.Launch.Pane = pane.ID; !s.Launch.Remote {
				s.Launch.Runner = proc.Of(pane.PID)
			}
		}
	})
}

// release forgets a seat's runner, so that it is refused if it knocks again, and returns its launch to be ended.
func (t *Tick) release(s *occupant) seat.Launch {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.conn, s.heard, s.relaunch, s.prepared, s.report, s.offers, s.offered = nil, false, false, nil, runner.Report{}, 0, ""
	if s.sighting = nil; s.Launch == nil {
		return seat.Launch{}
	}
	s.Launch.Over = true
	return *s.Launch
}

// end stops every process of a launch and closes its pane.
func (t *Tick) end(name string, launch seat.Launch) {
	if launch.Mark == "" {
		return
	}
	t.endProcesses(name, launch, proc.Grace)
	if panes, pane, err := t.findPane(name, launch); err == nil {
		if err := panes.Remove(t.ctx, pane.ID); err != nil {
			t.log.Warn("a seat's pane could not be closed", "seat", name, "error", err)
		}
	}
}

func (t *Tick) endProcesses(name string, launch seat.Launch, grace time.Duration) {
	at, err := t.placeOf(name, launch)
	if err == nil {
		err = at.End(t.ctx, launch, grace)
	}
	if err != nil {
		t.log.Warn("a seat's processes could not all be ended", "seat", name, "error", err)
	}
}

// start runs beside the loop. It records the launch before the pane exists, so no crash leaves a process unrecorded.
func (t *Tick) start(s *occupant, live *rig.Rig, row rig.Seat, project string, was seat.Node) (host.Pane, error) {
	t.launching <- struct{}{}
	defer func() { <-t.launching }()
	brief, err := live.Brief(row)
	if err != nil {
		return host.Pane{}, err
	}
	cell, err := confine.For(t.home, live, row)
	if err != nil {
		return host.Pane{}, err
	}
	at, err := t.placeFor(live, row.Name)
	if err != nil {
		return host.Pane{}, err
	}
	mark := proc.NewMark()
	berth, err := at.Ready(t.ctx, live, row, project, mark)
	if err == nil && berth.Version != "" && !berth.Node.Remote() {
		err = t.awaitTrial(s, row.Provider, berth.Version)
	}
	moved := berth.Node.ID != was.ID
	if err == nil && moved {
		err = t.ledger.Update(ledger.System, func(c *ledger.Change) error { return moveClaims(c, row.Name, berth.Node) })
	}
	if err != nil {
		return host.Pane{}, err
	}
	_, err = ask(t, func() (bool, error) {
		if s.Project != berth.Project || moved {
			s.Session = ""
		}
		s.Launch, s.Node = &seat.Launch{Mark: mark, At: clock.Now(), Remote: berth.Node.Remote(), Resumed: s.Session != ""}, berth.Node
		s.Row, s.Brief, s.Cell, s.Project, s.Pending, s.compared = row, brief.Digest, cell.Fingerprint(), berth.Project, "", live.Dir
		s.Agent.Compactions, s.Agent.Failure, s.Agent.Blank = 0, nil, false
		s.Rebrief = true
		return true, t.store(s)
	})
	if err != nil {
		return host.Pane{}, err
	}
	return at.Panes().Start(t.ctx, berth.Spec)
}

// startFor is what a seat's runner needs to launch its agent.
func (t *Tick) startFor(s *occupant) (runner.Start, error) {
	start := runner.Start{Provider: s.Row.Provider, Project: s.Project}
	if s.row.Name == "" {
		return start, nil // it has left the table, and only joins again to be stopped
	}
	start.Launch = provider.Launch{Seat: s.name, Model: s.Row.Model, Command: s.Row.Command, Session: s.Session, Confined: s.Cell != ""}
	err := start.Locate(t.home, t.live, s.row)
	return start, err
}

// stop ends a seat's agent for good.
func (p *pass) stop(s *occupant) {
	last, live := p.release(s), p.live
	s.chore = "it is being stopped"
	p.aside(func() func() {
		p.end(s.name, last)
		err := maintain.SaveLocalClones(p.ctx, p.ledger, live, func(name string) bool { return name == s.name })
		if err = errors.Join(err, cluster.Vacate(p.ctx, p.home, s.name, "")); err != nil {
			p.log.Warn("a stopped seat's work stays in its clone", "seat", s.name, "error", err)
		}
		return func() { s.chore, s.Launch, s.engaged, s.Crashes = "", nil, false, seat.Tries{} }
	})
}
