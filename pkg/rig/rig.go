package rig

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/fault"
)

// The files at the top of a rig.
const (
	SeatsFile    = "seats.json"
	SettingsFile = "gitrig.yaml"
	SpecFile     = "rig.yaml"
)

// Rig is a rig's table and settings, as DEV or LIVE has them.
type Rig struct {
	// Dir has its links resolved. For LIVE it names one installed version, so it changes with each install.
	Dir   string
	Seats []Seat
	Settings

	path  string // the directory as it was given, which for LIVE outlasts each version
	table *Document
	shelf *shelf
}

// Load reads seats.json and gitrig.yaml. Any fault in them is an error of kind Invalid.
func Load(dir string) (*Rig, error) {
	r, faults := Read(dir)
	if len(faults) > 0 {
		return nil, fmt.Errorf("the rig's files in %s need mending:\n%w", dir, faults.Err())
	}
	return r, nil
}

// Read is Load for a checker: it returns all that could be read, beside all that is wrong.
func Read(dir string) (*Rig, Faults) {
	r := &Rig{Dir: dir, path: dir, shelf: &shelf{}}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		r.Dir = target
	}
	var rows table
	r.table = ReadFile(r.Dir, SeatsFile, &rows)
	rows.check(r.table.At())
	r.Seats = rows.Seats
	settings := ReadFile(r.Dir, SettingsFile, &r.Settings)
	r.check(settings.At())
	return r, slices.Concat(r.table.Faults, settings.Faults)
}

// SeatFault returns a fault at one key of a seat's row in seats.json, for checks that need other files too.
func (r *Rig) SeatFault(seat, key, format string, args ...any) Fault {
	i := slices.IndexFunc(r.Seats, func(s Seat) bool { return s.Name == seat })
	if i < 0 || r.table == nil {
		return Fault{File: SeatsFile, Text: fmt.Sprintf(format, args...)}
	}
	return r.table.At("seats", i, key).fault(format, args...)
}

// Seat returns the seat with this name.
func (r *Rig) Seat(name string) (Seat, error) {
	if seat, ok := r.first(func(s Seat) bool { return s.Name == name }); ok {
		return seat, nil
	}
	if len(r.Seats) == 0 {
		return Seat{}, fault.NotFound.Errorf("no seat named %q, as the table is empty: add one with `gitrig seats add`", name)
	}
	var all []string
	for _, seat := range r.Seats {
		all = append(all, seat.Name)
	}
	return Seat{}, fault.NotFound.Errorf("no seat named %q: the seats are %s", name, strings.Join(all, ", "))
}

// ProjectNames lists the projects in order.
func (r *Rig) ProjectNames() []string { return slices.Sorted(maps.Keys(r.Projects)) }

// Project returns a project with its name. An empty name means the only project.
func (r *Rig) Project(name string) (string, Project, error) {
	all := r.ProjectNames()
	switch {
	case len(all) == 0:
		return "", Project{}, fault.Invalid.Errorf("the rig has no project yet: %s", NeedsProject)
	case name == "" && len(all) > 1:
		return "", Project{}, fault.Invalid.Errorf("the rig has several projects (%s): choose one with --project", strings.Join(all, ", "))
	case name == "":
		name = all[0]
	}
	project, ok := r.Projects[name]
	if !ok {
		return "", Project{}, fault.NotFound.Errorf("no project named %q: the projects are %s", name, strings.Join(all, ", "))
	}
	return name, project, nil
}

// NeedsProject is the remedy for a rig without a project.
const NeedsProject = "give one its `repo` and `gate` under `projects` in gitrig.yaml, commit, and run `gitrig install`"

// Orchestrator returns the planner whose name says that it leads, or else the first planner that is not helm.
func (r *Rig) Orchestrator() (Seat, bool) {
	for _, word := range []string{"orchestrator", "lead"} {
		if seat, ok := r.first(func(s Seat) bool { return s.Disabled == "" && s.isPlannerCalled(word) }); ok {
			return seat, true
		}
	}
	return r.first(func(s Seat) bool { return s.Disabled == "" && s.Type == Planner && !s.isPlannerCalled("helm") })
}

// Helm returns the planner with "helm" in its name.
func (r *Rig) Helm() (Seat, bool) {
	return r.first(func(s Seat) bool { return s.Disabled == "" && s.isPlannerCalled("helm") })
}

func (r *Rig) first(match func(Seat) bool) (Seat, bool) {
	if i := slices.IndexFunc(r.Seats, match); i >= 0 {
		return r.Seats[i], true
	}
	return Seat{}, false
}
