package environment

import (
	"slices"
	"strings"

	"gitrig/pkg/fault"
)

var specName = pattern(`^@?[A-Za-z0-9._/-]*`)

// packageName returns the name that a pip or npm spec begins with.
func packageName(spec string) string {
	return strings.ToLower(specName().FindString(strings.TrimSpace(spec)))
}

// WithSpecs returns a list of packages with more specs, each in place of any that it had for the same package.
func WithSpecs(list, more []string) []string {
	return append(slices.DeleteFunc(slices.Clone(list), func(old string) bool {
		return !slices.Contains(more, old) && slices.ContainsFunc(more, func(spec string) bool { return packageName(spec) == packageName(old) })
	}), more...)
}

// Without returns the environment less some entries, of whichever lists have them. A package's name stands for its spec.
func (e Environment) Without(entries ...string) (Environment, error) {
	for _, entry := range entries {
		found, squeezed := false, strings.Join(strings.Fields(entry), "")
		for _, list := range []*[]string{&e.PipPackages, &e.NpmPackages, &e.AllowedHosts, &e.AllowedLocal, &e.Projects} {
			isPackages := list == &e.PipPackages || list == &e.NpmPackages
			kept := slices.DeleteFunc(slices.Clone(*list), func(stored string) bool {
				return strings.EqualFold(stored, squeezed) || isPackages && strings.EqualFold(packageName(stored), squeezed)
			})
			found, *list = found || len(kept) < len(*list), kept
		}
		if !found {
			return e, fault.NotFound.Errorf("no list of environment %s has %q: `gitrig env show %s` lists the entries", e.Slug, entry, e.Argument())
		}
	}
	return e, nil
}

// WithStatus keeps the environments that have a status, or all if it is empty.
func WithStatus(all []Environment, status string) ([]Environment, error) {
	if status == "" {
		return all, nil
	}
	var problems Problems
	problems.add("status", status, checkChoice(fold(Status(status)), Draft, Published))
	return slices.DeleteFunc(slices.Clone(all), func(e Environment) bool { return e.Status != fold(Status(status)) }), problems.err()
}
