package landing

import (
	"context"
	"io"

	"gitrig/pkg/confine"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// site is the confinement under which a ticket's code is gated. Tickets share a stack only if they share its key.
type site struct {
	key  string
	seat rig.Seat // whose confinement it is; empty for none
	cell *confine.Cell
}

const unconfined = "open"

// sites finds and prepares the sites of one round.
type sites struct {
	home     home.Rig
	live     *rig.Rig
	failures map[string]error
}

// of returns the site for work that these seats wrote: that of the first who was confined.
func (s *sites) of(ctx context.Context, writers []string) (site, error) {
	row := s.confinedWriter(writers)
	if row.Environment == "" {
		return site{key: unconfined}, nil
	}
	// A seat on its provider's machines has no cell here, but its code needs one.
	if row.Provider == rig.Managed {
		row.Provider = rig.Command
	}
	cell, err := confine.For(s.home, s.live, row)
	if err != nil {
		return site{}, err
	}
	found := site{key: row.Environment + "-" + digest(row.OwnedBy(), row.Env, cell.Fingerprint())[:8], seat: row, cell: cell}
	if s.failures == nil {
		s.failures = map[string]error{}
	}
	if _, tried := s.failures[found.key]; !tried {
		s.failures[found.key] = cell.Prepare(ctx, io.Discard)
	}
	return found, s.failures[found.key]
}

// confinedWriter takes a writer who has left the table to be confined as it last was.
func (s *sites) confinedWriter(writers []string) rig.Seat {
	for _, name := range writers {
		row, err := s.live.Seat(name)
		if err != nil {
			row = seat.Load(s.home, name).Row
		}
		if row.Environment != "" {
			return row
		}
	}
	return rig.Seat{}
}

// ConfinedAs returns the job with the confinement that the train gives to code which these seats wrote,
// and with a checkout that it shares only with jobs of the same name and confinement.
func (job Job) ConfinedAs(ctx context.Context, h home.Rig, live *rig.Rig, writers []string, name string) (Job, error) {
	found, err := (&sites{home: h, live: live}).of(ctx, writers)
	job.Seat, job.Cell, job.Place = found.seat, found.cell, found.key+"-"+name
	return job, err
}
