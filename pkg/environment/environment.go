// Package environment holds the model of a named set of packages and network rules, and every rule about one.
package environment

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// Mode says which hosts an environment can reach.
type Mode string

// The networking modes.
const (
	Unrestricted Mode = "unrestricted"
	Limited      Mode = "limited"
)

// Status says whether seats may use an environment.
type Status string

// The statuses.
const (
	Draft     Status = "draft"
	Published Status = "published"
)

// Dir is the directory of a rig that holds its environments.
const Dir = "environments"

// None is the word that stands for no environment, so no environment may have it as its slug.
const None = "none"

// Environment is one file under Dir. Its lists are never nil, so that JSON shows them as arrays.
type Environment struct {
	ID                     string    `json:"id" yaml:"id"`
	Name                   string    `json:"name" yaml:"name"`
	Slug                   string    `json:"slug" yaml:"slug"`
	Description            string    `json:"description" yaml:"description"`
	Owner                  string    `json:"owner" yaml:"owner"`
	PipPackages            []string  `json:"pipPackages" yaml:"pipPackages"`
	NpmPackages            []string  `json:"npmPackages" yaml:"npmPackages"`
	NetworkingMode         Mode      `json:"networkingMode" yaml:"networkingMode"`
	AllowedHosts           []string  `json:"allowedHosts" yaml:"allowedHosts"`
	AllowedLocal           []string  `json:"allowedLocal" yaml:"allowedLocal"`
	AllowPackageManagers   bool      `json:"allowPackageManagers" yaml:"allowPackageManagers"`
	Status                 Status    `json:"status" yaml:"status"`
	AvailableInAllProjects bool      `json:"availableInAllProjects" yaml:"availableInAllProjects"`
	Projects               []string  `json:"projects" yaml:"projects"`
	CreatedAt              time.Time `json:"createdAt,omitzero" yaml:"createdAt,omitempty"`
	UpdatedAt              time.Time `json:"updatedAt,omitzero" yaml:"updatedAt,omitempty"`
}

// Blank is what a new environment has before any field is given, and what a cleared field returns to.
func Blank() Environment {
	return Environment{NetworkingMode: Unrestricted, Status: Draft, AllowPackageManagers: true, AvailableInAllProjects: true}
}

// Closed returns an environment with no packages and no hosts.
func Closed(owner string) Environment {
	return Environment{ID: "closed", Name: "Closed", Slug: "closed", Owner: owner, NetworkingMode: Limited, Status: Published, AvailableInAllProjects: true}
}

// Path is the environment's file, relative to the rig and with forward slashes.
func (e Environment) Path() string { return Path(e.Owner, e.Slug) }

// Path is where an owner's environment is kept.
func Path(owner, slug string) string { return path.Join(Dir, owner, slug+".yaml") }

// The refusals that a caller may need to tell apart. Each comes inside a fault.Refused error.
var (
	ErrTaken       = errors.New("is taken")
	ErrInUse       = errors.New("is in use")
	ErrDraft       = errors.New("is a draft")
	ErrUnavailable = errors.New("is not available")
)

// AvailableIn reports whether seats in this environment may work on a project.
func (e Environment) AvailableIn(project string) bool {
	return e.AvailableInAllProjects || slices.Contains(e.Projects, project)
}

// Suits says why a seat cannot be given this environment of its owner's, if it cannot.
func (e Environment) Suits(r *rig.Rig, seat rig.Seat) error {
	switch projects := r.ProjectNames(); {
	case e.Status != Published:
		return fault.Refused.Errorf("environment %s %w: publish it with `gitrig env publish %s`", e.Slug, ErrDraft, e.Argument())
	case !e.AvailableInAllProjects && !slices.ContainsFunc(projects, e.AvailableIn):
		return fault.Refused.Errorf("environment %s %w in project %s: add it with `gitrig env edit %s --project NAME`, or use --all-projects",
			e.Slug, ErrUnavailable, strings.Join(projects, " or "), e.Argument())
	case seat.Provider == rig.Managed:
		_, err := e.Managed()
		return err
	}
	return nil
}

// Argument is how a `gitrig env` command names the environment.
func (e Environment) Argument() string {
	if e.Owner == rig.Operator {
		return e.Slug
	}
	return e.Slug + " --owner " + e.Owner
}

// Users returns the sorted names of the seats, in any of the tables, that refer to the environment.
func (e Environment) Users(tables ...[]rig.Seat) []string {
	var names []string
	for _, seat := range slices.Concat(tables...) {
		if seat.Environment == e.Slug && seat.OwnedBy() == e.Owner {
			names = append(names, seat.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unused refuses, naming the seats, while DEV's or LIVE's table refers to the environment.
func (e Environment) Unused(dev, live []rig.Seat) error {
	users := e.Users(dev, live)
	if len(users) == 0 {
		return nil
	}
	remedy := "free each with `gitrig seats env SEAT none`, then run `gitrig install`"
	if len(e.Users(dev)) == 0 {
		remedy = "only LIVE still refers to it, so run `gitrig install` first"
	}
	return fault.Refused.Errorf("environment %s %w by %s (%s): %s", e.Slug, ErrInUse, text.Count(len(users), "seat"), strings.Join(users, ", "), remedy)
}
