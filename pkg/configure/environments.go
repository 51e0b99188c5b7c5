package configure

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
)

// The journal's events for environments. Each has the environment's id, slug and owner in its data.
const (
	EnvironmentCreated   journal.Kind = "environment.created"
	EnvironmentUpdated   journal.Kind = "environment.updated"
	EnvironmentPublished journal.Kind = "environment.published"
	EnvironmentDeleted   journal.Kind = "environment.deleted"
	EnvironmentAssigned  journal.Kind = "environment.assigned"
)

// Environments is one owner's environments in DEV. Another owner's are not found.
//
// An invalid value is a fault.Invalid error with environment.Problems. A fault.Refused error may hold
// environment.ErrTaken, ErrInUse, ErrDraft or ErrUnavailable.
type Environments struct {
	Home  home.Rig
	Owner string
	Actor string // who the commits and the journal name; the owner by default
}

// Ref names an environment by its id, or else by its slug.
type Ref struct{ ID, Slug string }

// List returns the environments by slug, beside the faults of the owner's files that could not be read.
func (s Environments) List() ([]environment.Environment, rig.Faults, error) {
	dev, err := OpenDev(s.Home)
	if err != nil {
		return nil, nil, err
	}
	all, faults := environment.All(dev.Dir)
	return slices.DeleteFunc(all, func(e environment.Environment) bool { return e.Owner != s.Owner }),
		slices.DeleteFunc(faults, func(f rig.Fault) bool { return !strings.HasPrefix(f.File, environment.Dir+"/"+s.Owner+"/") }), nil
}

// Get returns one environment.
func (s Environments) Get(ref Ref) (environment.Environment, error) {
	if ref.ID == "" {
		dev, err := OpenDev(s.Home)
		if err != nil {
			return environment.Environment{}, err
		}
		return environment.Load(dev.Dir, s.Owner, ref.Slug)
	}
	all, _, err := s.List()
	if i := slices.IndexFunc(all, func(e environment.Environment) bool { return e.ID == ref.ID }); i >= 0 {
		return all[i], nil
	}
	return environment.Environment{}, cmp.Or(err, fault.NotFound.Errorf("%s has no environment with the id %q", s.Owner, ref.ID))
}

// Create commits a new environment.
func (s Environments) Create(ctx context.Context, p environment.Patch) (environment.Environment, error) {
	e, err := environment.New(s.Owner, p, clock.Now())
	if err != nil {
		return e, err
	}
	if _, err := Commit(ctx, s.Home, s.actor(), func(edit *Edit) (string, error) {
		return "Create the environment " + e.Slug, cmp.Or(refuseTaken(edit, e), writeEnvironment(edit, e))
	}); err != nil {
		return e, err
	}
	events := []journal.Entry{event(EnvironmentCreated, e, e.Name)}
	if e.Status == environment.Published {
		events = append(events, event(EnvironmentPublished, e, e.Name))
	}
	return e, s.record(events...)
}

// Update commits a patch: an omitted field stays, and null clears.
func (s Environments) Update(ctx context.Context, ref Ref, p environment.Patch) (environment.Environment, error) {
	return s.Revise(ctx, ref, func(environment.Environment) (environment.Patch, error) { return p, nil })
}

// Publish lets seats be given the environment. Publishing it again changes nothing.
func (s Environments) Publish(ctx context.Context, ref Ref) (environment.Environment, error) {
	return s.Update(ctx, ref, environment.Patch{Status: environment.Set(environment.Published)})
}

// Revise is Update for a patch that depends on the present values, which cannot change meanwhile.
func (s Environments) Revise(ctx context.Context, ref Ref, patch func(environment.Environment) (environment.Patch, error)) (environment.Environment, error) {
	var before, after environment.Environment
	_, err := Commit(ctx, s.Home, s.actor(), func(edit *Edit) (_ string, err error) {
		if before, err = s.Get(ref); err != nil {
			return "", err
		}
		p, err := patch(before)
		if err != nil {
			return "", err
		}
		if after, err = before.Apply(p, clock.Now()); err != nil || len(before.Changed(after)) == 0 {
			return "", err
		}
		if after.Slug != before.Slug {
			err = refuseTaken(edit, after)
			edit.Delete(before.Path())
		}
		if err == nil && (after.Slug != before.Slug || before.Status == environment.Published && after.Status == environment.Draft) {
			err = s.refuseInUse(edit, before)
		}
		return fmt.Sprintf("Change the environment %s: %s", after.Slug, strings.Join(before.Changed(after), ", ")), cmp.Or(err, writeEnvironment(edit, after))
	})
	if err != nil {
		return before, err
	}
	published := before.Status == environment.Draft && after.Status == environment.Published
	var events []journal.Entry
	if changed := slices.DeleteFunc(before.Changed(after), func(key string) bool { return published && key == "status" }); len(changed) > 0 {
		events = append(events, event(EnvironmentUpdated, after, strings.Join(changed, ", ")))
	}
	if published {
		events = append(events, event(EnvironmentPublished, after, after.Name))
	}
	return after, s.record(events...)
}

// Delete removes an environment that no seat of DEV or LIVE refers to. By its slug, a faulty file can be removed too.
func (s Environments) Delete(ctx context.Context, ref Ref) error {
	var e environment.Environment
	if _, err := Commit(ctx, s.Home, s.actor(), func(edit *Edit) (_ string, err error) {
		if e, err = s.Get(ref); err != nil && e.Slug == "" {
			return "", err
		}
		edit.Delete(e.Path())
		return "Delete the environment " + e.Slug, s.refuseInUse(edit, e)
	}); err != nil {
		return err
	}
	return s.record(event(EnvironmentDeleted, e, e.Name))
}

// Assign gives one of the owner's seats a published environment, or none for the zero Ref. It returns the seat's row.
func (s Environments) Assign(ctx context.Context, name string, ref Ref) (rig.Seat, error) {
	var row rig.Seat
	var e environment.Environment
	changed := false
	_, err := EditSeats(ctx, s.Home, s.actor(), func(r *rig.Rig) (_ string, err error) {
		i := slices.IndexFunc(r.Seats, func(seat rig.Seat) bool { return seat.Name == name && seat.OwnedBy() == s.Owner })
		if i < 0 {
			return "", fault.NotFound.Errorf("%s has no seat named %q", s.Owner, name)
		}
		if ref != (Ref{}) {
			if e, err = s.Get(ref); err != nil {
				return "", err
			}
			if err := e.Suits(r, r.Seats[i]); err != nil {
				return "", err
			}
		}
		changed, r.Seats[i].Environment = r.Seats[i].Environment != e.Slug, e.Slug
		row = r.Seats[i]
		return fmt.Sprintf("Set the environment of %s to %s", name, cmp.Or(e.Slug, environment.None)), nil
	})
	if err != nil || !changed {
		return row, err
	}
	e.Slug, e.Owner = cmp.Or(e.Slug, environment.None), s.Owner
	entry := event(EnvironmentAssigned, e, "for "+name)
	entry.Seat = name
	return row, s.record(entry)
}

func (s Environments) actor() string { return cmp.Or(s.Actor, s.Owner) }

func refuseTaken(edit *Edit, e environment.Environment) error {
	if files.Exists(filepath.Join(edit.Dir, e.Path())) {
		return fault.Refused.Errorf("the slug %s %w: choose another name or slug, or change that one with `gitrig env edit %s`", e.Slug, environment.ErrTaken, e.Argument())
	}
	return nil
}

func (s Environments) refuseInUse(edit *Edit, e environment.Environment) error {
	dev, devErr := rig.Load(edit.Dir)
	live, liveErr := rig.Load(s.Home.Live())
	if err := cmp.Or(devErr, liveErr); err != nil {
		return fault.Refused.Errorf("cannot tell whether a seat uses environment %s: %w", e.Slug, err)
	}
	return e.Unused(dev.Seats, live.Seats)
}

func writeEnvironment(edit *Edit, e environment.Environment) error {
	data, err := e.Encode()
	edit.Write(e.Path(), data)
	return err
}

func event(kind journal.Kind, e environment.Environment, detail string) journal.Entry {
	return journal.Entry{Kind: kind, Text: e.Slug + " (" + detail + ")", Data: map[string]string{"id": e.ID, "slug": e.Slug, "owner": e.Owner}}
}

func (s Environments) record(events ...journal.Entry) error {
	state, err := ledger.Open(s.Home, func(string) {})
	if err == nil {
		err = state.Update(ledger.Actor{Name: s.actor()}, func(c *ledger.Change) error {
			for _, entry := range events {
				c.Log(entry)
			}
			return nil
		})
	}
	if err != nil {
		return fault.Failed.Errorf("the change is committed to DEV, but the journal could not be told: %w", err)
	}
	return nil
}
