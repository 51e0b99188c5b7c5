package rig

import (
	"github.com/go-git/go-git/v5/plumbing"

	"os"
	"path/filepath"
	"strings"
)

// Settings is gitrig.yaml. Each area's keys are in a struct of its own, whose check also fills in its defaults.
type Settings struct {
	Projects map[string]Project `json:"projects"`
	// Check is the rig's own test command, which install runs.
	Check string `json:"check"`
	// OpenRig marks an imported rig: its seats get the `rig` command, and what its agents lack is a note, not a fault.
	OpenRig bool `json:"openrig"`
	ForemanSettings
	LandingSettings
	WebSettings
	BackupSettings
	ClusterSettings
	SandboxSettings
}

// Project is one repository that the rig works on.
type Project struct {
	Repo   string            `json:"repo"`   // a URL or an absolute path
	Branch string            `json:"branch"` // empty for the repository's own default
	Setup  string            `json:"setup"`
	Gate   string            `json:"gate"`
	Land   string            `json:"land"` // LandByPush or LandByPullRequest
	Suites map[string]string `json:"suites"`
	ProjectLanding
}

// The ways to land.
const (
	LandByPush        = "push"
	LandByPullRequest = "pull-request"
)

func (s *Settings) check(at Place) {
	spellings := map[string]int{}
	for name := range s.Projects {
		spellings[strings.ToLower(name)]++
	}
	for name, project := range s.Projects {
		here := at.At("projects", name)
		if !IsName(name) {
			here.Faultf("not a project's name: %s", NameRule)
		} else if spellings[strings.ToLower(name)] > 1 {
			here.Faultf("another project's name differs only in letter case: rename one")
		}
		project.check(here)
		s.Projects[name] = project
	}
	checkCommand(at.At("check"), s.Check)
	s.ForemanSettings.check(at)
	s.LandingSettings.check(at)
	s.WebSettings.check(at)
	s.BackupSettings.check(at)
	s.ClusterSettings.check(at)
	s.SandboxSettings.check(at)
}

func (p *Project) check(at Place) {
	p.Repo, p.Branch = ExpandHome(strings.TrimSpace(p.Repo)), strings.TrimSpace(p.Branch)
	if problem := RepoProblem(p.Repo); problem != "" {
		at.At("repo").Faultf("%s", problem)
	}
	if strings.TrimSpace(p.Gate) == "" {
		at.At("gate").Faultf("missing: give the command that tests the project, as nothing lands without one")
	}
	checkCommand(at.At("gate"), p.Gate)
	checkCommand(at.At("setup"), p.Setup)
	if p.Branch != "" && !isBranch(p.Branch) {
		at.At("branch").Faultf("%q is not a branch's name: write one such as main", p.Branch)
	}
	switch p.Land = strings.ToLower(strings.TrimSpace(p.Land)); p.Land {
	case "":
		p.Land = LandByPush
	case LandByPush, LandByPullRequest:
	default:
		at.At("land").Faultf("found %q: write %s or %s", p.Land, LandByPush, LandByPullRequest)
	}
	for name, command := range p.Suites {
		if !IsName(name) {
			at.At("suites", name).Faultf("not a suite's name: %s", NameRule)
		} else if strings.TrimSpace(command) == "" {
			at.At("suites", name).Faultf("missing: give the suite's command")
		}
		checkCommand(at.At("suites", name), command)
	}
	p.ProjectLanding.check(at)
}

// checkCommand catches a space that a shell would take for part of a word. In quotes it may be meant.
func checkCommand(at Place, command string) {
	if strings.Contains(command, noBreakSpace) && !strings.ContainsAny(command, `"'`) {
		at.Faultf("it has a no-break space, as pasted text often does: type an ordinary one")
	}
}

// ExpandHome replaces a leading ~/ as a shell would.
func ExpandHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if dir, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(dir, rest)
	}
	return path
}

// IsURL reports whether git takes repo for an address and not for a path: it has a colon before any slash.
func IsURL(repo string) bool {
	before, _, found := strings.Cut(repo, ":")
	return found && !strings.Contains(before, "/")
}

// RepoProblem says why repo cannot stand in the rig's files as a repository, or returns "". It never repeats a password.
func RepoProblem(repo string) string {
	switch {
	case repo == "":
		return "missing: give the repository's URL or absolute path"
	case strings.HasPrefix(repo, "-") || strings.ContainsAny(repo, "\x00\n"):
		return "not a repository: give its URL or absolute path"
	case !IsURL(repo) && !filepath.IsAbs(repo):
		return "a relative path would change its meaning in each clone: give the absolute path"
	case holdsLogin(repo):
		return "the URL holds a password or a token, which every seat and backup would get: remove it, and use a git credential helper or SSH"
	}
	return ""
}

func isBranch(name string) bool {
	return name != "HEAD" && plumbing.NewBranchReferenceName(name).Validate() == nil
}
