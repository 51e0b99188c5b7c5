package web

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gitrig/pkg/configure"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/install"
	"gitrig/pkg/rig"
)

const (
	environmentsPage = "/settings/environments"
	seatsPage        = "/settings/seats"
)

// settingsView is what both lists of Settings show.
type settingsView struct {
	Environments []environment.Environment
	Published    []environment.Environment
	Faults       rig.Faults
	Seats        []seatRow
	// Pending holds the subjects of DEV's commits that are not installed.
	Pending []string
}

type seatRow struct {
	rig.Seat
	// Chosen is the name of its environment in DEV, and Differs is set while LIVE has another.
	Chosen  string
	Differs bool
}

// usersOf names the seats that have an environment.
func (v settingsView) usersOf(e environment.Environment) (names []string) {
	for _, row := range v.Seats {
		names = append(names, e.Users([]rig.Seat{row.Seat})...)
	}
	return names
}

func (s *Server) showSettings(r *request, template, title string, trouble error) error {
	var v settingsView
	var listErr, pendingErr error
	v.Environments, v.Faults, listErr = s.environments(r).List()
	v.Pending, pendingErr = install.Pending(r.Context(), s.home)
	v.Published, _ = environment.WithStatus(v.Environments, string(environment.Published))
	dev, devErr := configure.LoadDev(s.home)
	live, liveErr := s.state.Live()
	if cmp.Or(devErr, liveErr) == nil {
		for _, seat := range r.ownSeats(dev) {
			installed, _ := live.Seat(seat.Name)
			row := seatRow{Seat: seat, Chosen: seat.Environment, Differs: installed.Environment != seat.Environment}
			if i := slices.IndexFunc(v.Environments, func(e environment.Environment) bool { return e.Slug == seat.Environment }); i >= 0 {
				row.Chosen = v.Environments[i].Name
			}
			v.Seats = append(v.Seats, row)
		}
	}
	return s.render(r, screen{Template: template, Title: title, Section: "settings", Trouble: cmp.Or(trouble, listErr, devErr, liveErr, pendingErr), Data: v})
}

func (s *Server) environmentList(r *request) error {
	return s.showSettings(r, "environments", "Environments", nil)
}

func (s *Server) seatList(r *request) error { return s.showSettings(r, "seats", "Seats", nil) }

// conclude goes back to a list of Settings, which says how a change went.
func (s *Server) conclude(r *request, list, done string, err error) error {
	switch {
	case err == nil:
		return r.redirect(list + "?done=" + done)
	case list == seatsPage:
		return s.showSettings(r, "seats", "Seats", err)
	}
	return s.showSettings(r, "environments", "Environments", err)
}

func (s *Server) publishEnvironment(r *request) error {
	_, err := s.environments(r).Publish(r.Context(), r.ref())
	return s.conclude(r, environmentsPage, "published", err)
}

func (s *Server) deleteEnvironment(r *request) error {
	return s.conclude(r, environmentsPage, "deleted", s.environments(r).Delete(r.Context(), r.ref()))
}

func (s *Server) assignEnvironment(r *request) error {
	if !r.PostForm.Has("environment") {
		return fault.Invalid.Errorf("the form names no environment")
	}
	_, err := s.environments(r).Assign(r.Context(), r.PathValue("name"), configure.Ref{ID: r.PostFormValue("environment")})
	return s.conclude(r, seatsPage, "assigned", err)
}

func (s *Server) install(r *request) error {
	list := environmentsPage
	if r.PostFormValue("from") == "seats" {
		list = seatsPage
	}
	_, err := install.Run(r.Context(), s.home, r.grant.User, io.Discard)
	return s.conclude(r, list, "installed", err)
}

// editor is the form for one environment, as stored or as typed.
type editor struct {
	environment.Environment
	// Version is the environment that the form was filled from.
	Version     string
	AllProjects []string
	problems    environment.Problems
}

func versionOf(e environment.Environment) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%+v", e)))
}

// field is one entry of the form, with what is wrong with it.
type field struct {
	Name, Value string
	Problems    []fieldProblem
}

type fieldProblem struct {
	environment.Problem
	Line int
}

// field returns the form's entry for a JSON key.
func (e editor) field(name string) field {
	f := field{Name: name, Value: strings.Join(map[string][]string{
		"name": {e.Name}, "slug": {e.Slug}, "description": {e.Description}, "pipPackages": e.PipPackages,
		"npmPackages": e.NpmPackages, "allowedHosts": e.AllowedHosts, "allowedLocal": e.AllowedLocal,
	}[name], "\n")}
	for _, p := range e.problems {
		if p.Field == name {
			line := slices.IndexFunc(strings.Split(f.Value, "\n"), func(typed string) bool { return strings.TrimSpace(typed) == p.Entry })
			f.Problems = append(f.Problems, fieldProblem{p, line + 1})
		}
	}
	return f
}

func (s *Server) showEditor(r *request, e editor, trouble error) error {
	if dev, err := configure.LoadDev(s.home); err == nil { // the lists of Settings show a fault in DEV
		e.AllProjects = dev.ProjectNames()
	}
	e.AllProjects = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.AllProjects, e.Projects))))
	e.problems = environment.ProblemsOf(trouble)
	switch {
	case errors.Is(trouble, environment.ErrTaken):
		e.problems = environment.Problems{{Field: "slug", Cause: "another of your environments has this slug", Suggestion: "choose another name or slug"}}
		fallthrough
	case len(e.problems) > 0:
		trouble = fault.Invalid.Errorf("Nothing was saved. Mend what is marked below.")
	}
	title := "New environment"
	if e.ID != "" {
		title = "Edit environment"
	}
	return s.render(r, screen{Template: "editor", Title: title, Section: "settings", Trouble: trouble, Data: e})
}

func (s *Server) environmentEditor(r *request) error {
	if r.ref().ID == "" {
		return s.showEditor(r, editor{Environment: environment.Blank()}, nil)
	}
	e, err := s.environments(r).Get(r.ref())
	if err != nil {
		return err
	}
	return s.showEditor(r, editor{Environment: e, Version: versionOf(e)}, nil)
}

func (s *Server) saveEnvironment(r *request) error {
	form := r.PostForm
	typed := editor{Version: form.Get("version"), Environment: environment.Environment{
		ID: r.ref().ID, Name: form.Get("name"), Slug: form.Get("slug"), Description: form.Get("description"),
		PipPackages: form["pipPackages"], NpmPackages: form["npmPackages"], NetworkingMode: environment.Mode(form.Get("networkingMode")),
		AllowedHosts: form["allowedHosts"], AllowedLocal: form["allowedLocal"], AllowPackageManagers: form.Has("allowPackageManagers"),
		AvailableInAllProjects: form.Has("availableInAllProjects"), Projects: form["projects"], Status: environment.Status(form.Get("status")),
	}}
	patch := environment.Patch{
		Name: environment.Set(typed.Name), Slug: environment.Set(typed.Slug), Description: environment.Set(typed.Description),
		PipPackages: environment.Set(typed.PipPackages), NpmPackages: environment.Set(typed.NpmPackages),
		NetworkingMode: environment.Set(typed.NetworkingMode), AllowedLocal: environment.Set(typed.AllowedLocal),
		AllowPackageManagers: environment.Set(typed.AllowPackageManagers), Status: environment.Set(typed.Status),
		AvailableInAllProjects: environment.Set(typed.AvailableInAllProjects), Projects: environment.Set(typed.Projects),
	}
	// Otherwise the box is hidden, and a fault in it could not be seen.
	if typed.NetworkingMode == environment.Limited {
		patch.AllowedHosts = environment.Set(typed.AllowedHosts)
	}
	var saved environment.Environment
	var err error
	if typed.Status = environment.Draft; typed.ID == "" {
		saved, err = s.environments(r).Create(r.Context(), patch)
	} else {
		saved, err = s.environments(r).Revise(r.Context(), r.ref(), func(stored environment.Environment) (environment.Patch, error) {
			if typed.Status, typed.Version = stored.Status, versionOf(stored); typed.Version != form.Get("version") {
				return patch, fault.Refused.Errorf("this environment was changed elsewhere after you opened it: save again to replace that with what is below")
			}
			return patch, nil
		})
	}
	switch {
	case err != nil:
		return s.showEditor(r, typed, err)
	case saved.Status == environment.Published:
		return s.conclude(r, environmentsPage, "published", nil)
	}
	return s.conclude(r, environmentsPage, "drafted", nil)
}
