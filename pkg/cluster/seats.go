package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/mirror"
	"gitrig/pkg/place"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// HostOf returns the rig's seats on a cluster as a host.
func HostOf(h home.Rig, settings rig.Nomad) (nomad.Host, error) {
	client, err := nomad.New(settings.Address)
	if err != nil {
		return nomad.Host{}, err
	}
	own, err := ownIdentity(h)
	return nomad.Host{Client: client, Prefix: prefix(h, own), Binary: h.Binary(), Job: func(name string) (job nomad.Job, err error) {
		p, known := seatPass(h, name)
		if !known {
			p = pass{Job: label(h, own, name), Seat: name, Door: h.Door(name)}
			p.Identity, err = door.NewIdentity()
		}
		if p.Nomad = settings; err == nil {
			err = p.store(h)
		}
		if err != nil {
			return job, err
		}
		generation, _ := files.ReadJSON[int](generationPath(h))
		return p.job(h, own, fmt.Sprint(p.Job, ".", generation))
	}}, err
}

func generationPath(h home.Rig) string { return h.Private("cluster", "generation.json") }

// StartAfresh has each seat's next job take a new home on its node. The old ones stay there, with their ignored files.
func StartAfresh(h home.Rig) error {
	if !files.Exists(filepath.Dir(generationPath(h))) {
		return nil
	}
	generation, _ := files.ReadJSON[int](generationPath(h))
	return files.WriteJSON(generationPath(h), generation+1)
}

// Doubts lists what is amiss with the rig's settings for Nomad, though the rig can start.
func Doubts(ctx context.Context, live *rig.Rig) (doubts []string) {
	if live.Nomad.Address == "" {
		return nil
	}
	for _, pattern := range live.Nomad.Seats {
		if !slices.ContainsFunc(live.Seats, func(row rig.Seat) bool { return rig.Nomad{Seats: []string{pattern}}.Hosts(row.Name) }) {
			doubts = append(doubts, fmt.Sprintf("nomad.seats in gitrig.yaml has %q, which matches no seat: `gitrig seats list` has their names", pattern))
		}
	}
	client, err := nomad.New(live.Nomad.Address)
	if err == nil {
		_, err = client.Current(ctx, "gitrig")
	}
	if err != nil {
		doubts = append(doubts, "nothing can run on nodes yet: "+err.Error())
	}
	return doubts
}

func seatPass(h home.Rig, name string) (pass, bool) {
	all := passes(h)
	if i := slices.IndexFunc(all, func(p pass) bool { return p.Seat == name }); i >= 0 {
		return all[i], true
	}
	return pass{}, false
}

// Remote is a seat's place on a node.
type Remote struct {
	home home.Rig
	host nomad.Host
	// pane ties calls about a launch to the allocation in which it was started.
	pane string
}

// PlaceOf returns the place on a cluster of a seat whose launch, if it has one, is in this pane.
func PlaceOf(h home.Rig, settings rig.Nomad, name, pane string) (Remote, error) {
	all, err := HostOf(h, settings)
	if err != nil {
		return Remote{}, err
	}
	own, err := ownIdentity(h)
	all.Prefix = label(h, own, name)
	return Remote{home: h, host: all, pane: pane}, err
}

// PlaceOfLaunch is PlaceOf on the cluster that has the seat's job, which need not be the one that LIVE now names.
func PlaceOfLaunch(h home.Rig, name, pane string) (Remote, error) {
	p, known := seatPass(h, name)
	if !known {
		return Remote{}, fault.NotFound.Errorf("%s has no job on a node", name)
	}
	return PlaceOf(h, p.Nomad, name, pane)
}

// Panes implements place.Place.
func (r Remote) Panes() host.Host { return r.host }

// Ready implements place.Place.
func (r Remote) Ready(ctx context.Context, live *rig.Rig, row rig.Seat, project string, mark proc.Mark) (berth place.Berth, err error) {
	for _, name := range live.ProjectNames() {
		m, err := mirror.Of(r.home, live, name)
		if err == nil && !m.Exists() {
			_, err = m.Fetch(ctx)
		}
		if err = cmp.Or(err, supported(m)); err != nil {
			return berth, err
		}
	}
	a, err := r.host.Ensure(ctx, row.Name)
	if err != nil {
		return berth, err
	}
	if err := r.host.Call(ctx, a, ReadyVerb, Errand{Row: row, Project: project, Mark: mark}, &berth); err != nil {
		return berth, fmt.Errorf("on node %s: %w", a.Node, err)
	}
	berth.Node = seat.Node{ID: a.NodeID, Name: a.Node}
	return berth, nil
}

func (r Remote) call(ctx context.Context, verb string, errand Errand, result any) error {
	a, _, err := r.host.Locate(ctx, r.pane)
	if errors.Is(err, nomad.ErrOutOfReach) {
		return err
	} else if err != nil {
		return fault.KindOf(err).Errorf("%w: %w", nomad.ErrOutOfReach, err)
	}
	return r.host.Call(ctx, a, verb, errand, result)
}

// Prepare implements place.Place.
func (r Remote) Prepare(ctx context.Context, _ *rig.Rig, row rig.Seat, t *ticket.Ticket, target mirror.Target) (ready seat.Prepared, err error) {
	err = r.call(ctx, PrepareVerb, Errand{Row: row, Ticket: t, Target: target}, &ready)
	return ready, err
}

// End implements place.Place.
func (r Remote) End(ctx context.Context, launch seat.Launch, grace time.Duration) error {
	if err := r.call(ctx, EndVerb, Errand{Mark: launch.Mark, Grace: grace}, nil); !fault.Is(err, fault.NotFound) {
		return err
	}
	return nil
}
