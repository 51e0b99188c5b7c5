package tick

import (
	"fmt"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/journal"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// trials keeps track of agent programs that have been upgraded under the rig.
type trials struct {
	// proven has the version of each agent that last came up ready on this machine.
	proven map[rig.Provider]string
	// first has the seat that is trying another version.
	first map[rig.Provider]trial
}

type trial struct {
	seat    *occupant
	version string
}

func (t *Tick) provenPath() string { return t.home.Facts("agent-versions.json") }

func (t *Tick) loadTrials() {
	t.trials = trials{first: map[rig.Provider]trial{}}
	if t.trials.proven, _ = files.ReadJSON[map[rig.Provider]string](t.provenPath()); t.trials.proven == nil {
		t.trials.proven = map[rig.Provider]string{}
	}
}

// awaitTrial lets one seat start on a new version of its agent, and the others once that one is ready. It runs beside the loop.
func (t *Tick) awaitTrial(s *occupant, agent rig.Provider, version string) error {
	for {
		if may, err := ask(t, func() (bool, error) { return t.mayRun(s, agent, version) }); may || err != nil {
			return err
		}
		time.Sleep(joinCheck)
	}
}

func (t *Tick) mayRun(s *occupant, agent rig.Provider, version string) (bool, error) {
	first, proven := t.trials.first[agent], t.trials.proven[agent]
	other := first.seat
	switch {
	case version == proven:
		return true, nil
	case other == nil || other == s || first.version != version || other.chore == "" && (other.Launch == nil || other.Launch.Over):
		t.trials.first[agent] = trial{seat: s, version: version}
		return true, nil
	case proven == "": // a rig's first start has nothing to compare with
		return true, nil
	case other.heard && (other.Agent.State == provider.Unknown || other.Agent.State == provider.Asking):
		return false, fmt.Errorf("%s has changed from %s to %s, and %s, which tried it first, is %s: %s", agent, proven, version, other.name, other.Agent.State, other.Agent.Reason)
	}
	s.chore = fmt.Sprintf("%s first tries %s %s", other.name, agent, version)
	return false, nil
}

// drift journals each change of an agent's version, and each change of a seat's model that its row did not ask for.
func (p *pass) drift() (err error) {
	for agent, first := range p.trials.first {
		if s := first.seat; !s.heard || s.Agent.State == provider.Starting || s.Agent.State == provider.Unknown || s.Agent.State == provider.Asking {
			continue
		}
		if was := p.trials.proven[agent]; was != "" {
			p.logDrift(first.seat, fmt.Sprintf("%s has changed from %s to %s, and started here first", agent, was, first.version))
		}
		p.trials.proven[agent] = first.version
		delete(p.trials.first, agent)
		err = files.WriteJSON(p.provenPath(), p.trials.proven)
	}
	for _, s := range p.seats {
		now := seat.Model{Asked: s.Row.Model, Got: s.Agent.Gauges.Model}
		if !s.heard || now.Got == "" || now == s.Model {
			continue
		}
		if s.Model.Got != "" && s.Model.Asked == now.Asked {
			p.logDrift(s, fmt.Sprintf("its model has changed from %s to %s", s.Model.Got, now.Got))
		}
		s.Model = now
	}
	return err
}

func (p *pass) logDrift(s *occupant, what string) {
	p.note(journal.Entry{Kind: journal.SeatDrifted, Seat: s.name, Text: what})
}
