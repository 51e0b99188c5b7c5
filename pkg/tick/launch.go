package tick

import (
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"

	"gitrig/pkg/clock"
	"gitrig/pkg/confine"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/maintain"
	"gitrig/pkg/proc"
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
	s.chore = "its clone is being made ready"
	project := s.Project
	p.aside(func() func() {
		p.end(s.name, last)
		pane, err := p.start(s, live, row, project)
		return func() {
			if s.chore = ""; err != nil {
				p.crashed(s, err.Error())
				return
			}
			s.Launch.Pane, s.Launch.Runner = pane.ID, proc.Of(pane.PID)
		}
	})
}

// release forgets a seat's runner, so that it is refused if it knocks again, and returns its launch to be ended.
func (t *Tick) release(s *occupant) seat.Launch {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	s.conn, s.heard, s.relaunch, s.prepared, s.report, s.offers, s.offered = nil, false, false, nil, runner.Report{}, 0, ""
	if s.Launch == nil {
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
	for _, survivor := range launch.Family().End(proc.Grace) {
		t.log.Warn("a seat's process could not be ended", "seat", name, "pid", survivor.PID)
	}
	if pane, ok := t.paneOf(name, launch); ok {
		if err := t.host.Remove(t.ctx, pane.ID); err != nil {
			t.log.Warn("a seat's pane could not be closed", "seat", name, "error", err)
		}
	}
}

// paneOf checks the name as well as the id, which a new tmux server may have given to another seat.
func (t *Tick) paneOf(name string, launch seat.Launch) (host.Pane, bool) {
	panes, _ := t.host.List(t.ctx)
	if i := slices.IndexFunc(panes, func(p host.Pane) bool { return p.ID == launch.Pane && p.Name == name }); i >= 0 {
		return panes[i], true
	}
	return host.Pane{}, false
}

// start runs beside the loop. It records the launch before the pane exists, so no crash leaves a process unrecorded.
func (t *Tick) start(s *occupant, live *rig.Rig, row rig.Seat, project string) (host.Pane, error) {
	t.launching <- struct{}{}
	defer func() { <-t.launching }()
	if _, err := seat.ProviderOf(row.Provider).Version(t.ctx); err != nil {
		return host.Pane{}, err
	}
	brief, err := live.Brief(row)
	if err != nil {
		return host.Pane{}, err
	}
	cell, err := confine.For(t.home, live, row)
	if err == nil {
		err = cell.Prepare(t.ctx, io.Discard)
	}
	if err != nil {
		return host.Pane{}, err
	}
	if project, err = t.ensureClones(live, row, project); err != nil {
		return host.Pane{}, err
	}
	mark := proc.NewMark()
	spec, err := paneSpec(t.home, live, row, cell, project, mark)
	if err != nil {
		return host.Pane{}, err
	}
	_, err = ask(t, func() (bool, error) {
		if s.Project != project {
			s.Session = ""
		}
		s.Launch = &seat.Launch{Mark: mark, At: clock.Now(), Resumed: s.Session != ""}
		s.Row, s.Brief, s.Cell, s.Project, s.Pending, s.compared = row, brief.Digest, cell.Fingerprint(), project, "", live.Dir
		s.Agent.Compactions, s.Agent.Failure, s.Agent.Blank = 0, nil, false
		s.Rebrief = true
		return true, t.store(s)
	})
	if err != nil {
		return host.Pane{}, err
	}
	return t.host.Start(t.ctx, spec)
}

// ensureClones makes a clone of each project that the seat may work on, and returns the project to start in.
func (t *Tick) ensureClones(live *rig.Rig, row rig.Seat, preferred string) (string, error) {
	clones, err := seat.ClonesOf(t.home, live, row)
	if err != nil {
		return "", err
	}
	project := clones[0].Mirror.Name
	for _, clone := range clones {
		if err := clone.Ensure(t.ctx); err != nil {
			return "", err
		}
		if clone.Mirror.Name == preferred {
			project = preferred
		}
	}
	return project, nil
}

func paneSpec(h home.Rig, live *rig.Rig, row rig.Seat, cell *confine.Cell, project string, mark proc.Mark) (host.Spec, error) {
	env, err := seat.AgentEnviron(h, live, row)
	if err = errors.Join(err, os.MkdirAll(h.AgentDir(row.Name), 0o700)); err != nil {
		return host.Spec{}, err
	}
	cmd := exec.Command(h.Binary(), runner.Command, h.Door(row.Name), string(mark))
	cmd.Dir, cmd.Env = h.Clone(row.Name, project), append(env, mark.Variable())
	err = cell.WrapSeat(cmd)
	return host.Spec{Name: row.Name, Dir: cmd.Dir, Command: append([]string{cmd.Path}, cmd.Args[1:]...), Env: cmd.Env}, err
}

// startFor is what a seat's runner needs to launch its agent.
func (t *Tick) startFor(s *occupant) (runner.Start, error) {
	start := runner.Start{Provider: s.Row.Provider}
	if s.row.Name == "" {
		return start, nil // it has left the table, and only joins again to be stopped
	}
	brief, err := t.live.Brief(s.row)
	l := &start.Launch
	l.Seat, l.Model, l.Command, l.Session = s.name, s.Row.Model, s.Row.Command, s.Session
	l.Dir, l.AgentDir, l.Binary = t.home.Clone(s.name, s.Project), t.home.AgentDir(s.name), t.home.Binary()
	l.Guidance, l.Skills, l.Confined = brief.Guidance, brief.Skills, s.Cell != ""
	l.Writable = []string{t.home.SeatDir(s.name), t.home.State(), t.home.Mirrors(), t.home.Logs()}
	l.Readable = []string{t.home.Live(), t.home.Installs()}
	l.Allowed = slices.Clone(brief.Allowed)
	for _, name := range t.live.ProjectNames() {
		project := t.live.Projects[name]
		l.Allowed = slices.Concat(l.Allowed, []string{project.Gate, project.Setup}, slices.Sorted(maps.Values(project.Suites)))
	}
	l.Allowed = slices.DeleteFunc(l.Allowed, func(command string) bool { return command == "" })
	return start, err
}

// stop ends a seat's agent for good.
func (p *pass) stop(s *occupant) {
	last, live := p.release(s), p.live
	s.chore = "it is being stopped"
	p.aside(func() func() {
		p.end(s.name, last)
		if err := maintain.SaveClones(p.ctx, p.ledger, live, func(name string) bool { return name == s.name }); err != nil {
			p.log.Warn("a stopped seat's work stays in its clone", "seat", s.name, "error", err)
		}
		return func() { s.chore, s.Launch, s.Crashes = "", nil, seat.Tries{} }
	})
}
