package rig

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"gitrig/pkg/files"
)

const (
	agentFile = "agent.yaml"
	skillFile = "SKILL.md"
	skillsDir = "skills"
)

// agent is an agent.yaml: a role, with the guidance and skills that its profiles use.
type agent struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Summary     string `json:"summary"`
	Defaults    struct {
		preferences
		Lifecycle lifecycle `json:"lifecycle"`
	} `json:"defaults"`
	Imports []struct {
		Ref     string `json:"ref"`
		Version string `json:"version"`
	} `json:"imports"`
	Resources offer[resource]    `json:"resources"`
	Profiles  map[string]profile `json:"profiles"`
	Startup   startup            `json:"startup"`

	dir string
	doc *Document
}

type profile struct {
	Summary     string        `json:"summary"`
	Preferences preferences   `json:"preferences"`
	Lifecycle   lifecycle     `json:"lifecycle"`
	Uses        offer[string] `json:"uses"`
	Startup     startup       `json:"startup"`
}

type preferences struct {
	Runtime string `json:"runtime"`
	Model   string `json:"model"`
}

type lifecycle struct {
	ExecutionMode string `json:"execution_mode"`
	RestorePolicy string `json:"restore_policy"`
}

// offer holds the kinds of resource that gitrig delivers.
type offer[T any] struct {
	Guidance  []T `json:"guidance"`
	Skills    []T `json:"skills"`
	Subagents []T `json:"subagents"`
	Plugins   []T `json:"plugins"`
}

// The keys of an offer.
const (
	guidanceKind = "guidance"
	skillKind    = "skills"
	subagentKind = "subagents"
	pluginKind   = "plugins"
)

func (o offer[T]) of(kind string) []T {
	return map[string][]T{guidanceKind: o.Guidance, skillKind: o.Skills, subagentKind: o.Subagents, pluginKind: o.Plugins}[kind]
}

type resource struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	// A plugin has these in place of a path.
	Source struct {
		Kind string `json:"kind"`
		Path string `json:"path"`
	} `json:"source"`
	PluginType string `json:"plugin_type"`
}

// The parts of a plugin that are only text for the agent. The others, such as hooks and servers, run programs.
const (
	subagentsDir = "agents"
	commandsDir  = "commands"
)

func readAgent(root, dir string) *agent {
	a := &agent{dir: dir, doc: &Document{File: path.Join(dir, agentFile), foreign: true}}
	a.doc.read(root, a)
	noteRestorePolicy(a.doc.At("defaults", "lifecycle"), a.Defaults.Lifecycle.RestorePolicy)
	for name, p := range a.Profiles {
		noteRestorePolicy(a.doc.At("profiles", name, "lifecycle"), p.Lifecycle.RestorePolicy)
	}
	return a
}

// defaultAgent is the directory under agents/ for a seat that names no other.
func (s Seat) defaultAgent() string {
	switch {
	case s.isPlannerCalled("helm"):
		return "helm"
	case s.Type == Planner:
		return "orchestrator"
	default:
		return string(s.Type)
	}
}

const (
	defaultAgentPrefix = "local:agents/"
	defaultProfile     = "default"
)

// below joins a path from a file to the directory that it starts at. It refuses one that could lead elsewhere.
func below(dir, relative string) (string, bool) {
	relative = strings.ReplaceAll(relative, `\`, "/")
	return path.Join(dir, relative), filepath.IsLocal(relative)
}

// shelf keeps what one rig's briefs have in common, so that each file is read once for any number of seats.
type shelf struct {
	sync.Mutex
	spec    *Spec
	after   map[string][]string
	edges   Faults
	briefs  map[string]*briefing
	agents  map[string]*agent
	skills  map[string]skill  // by directory
	offered map[string]string // the directories in skills/, by the name in their front matter
}

// open locks the shelf.
func (r *Rig) open() *shelf {
	s := r.shelf
	if s == nil {
		s = &shelf{}
	}
	s.Lock()
	if s.spec == nil {
		s.spec, s.agents, s.skills = readSpec(r.Dir), map[string]*agent{}, map[string]skill{}
		s.briefs = map[string]*briefing{}
		s.after, s.edges = s.spec.launchOrder()
	}
	return s
}

// Spec returns rig.yaml.
func (r *Rig) Spec() (*Spec, error) {
	s := r.open()
	defer s.Unlock()
	return s.spec, s.spec.doc.Faults.Err()
}

// agent follows a reference that was made in the directory from. It returns the agent, or why there is none.
func (s *shelf) agent(root, from, ref string) (*agent, string) {
	relative, local := strings.CutPrefix(ref, "local:")
	dir := path.Join(from, strings.ReplaceAll(relative, `\`, "/"))
	switch {
	case !local || !filepath.IsLocal(dir):
		return nil, fmt.Sprintf("the agent %q is not in the rig: put it under agents/, and refer to it as local:PATH", ref)
	case s.agents[dir] != nil:
	case !files.Exists(filepath.Join(root, dir, agentFile)):
		return nil, fmt.Sprintf("the agent %s is missing: add it, or refer to another", path.Join(dir, agentFile))
	default:
		s.agents[dir] = readAgent(root, dir)
	}
	return s.agents[dir], ""
}

// readText reads a file of prose.
func readText(root, file string) (string, error) {
	saved, err := readLimited(filepath.Join(root, file))
	if err != nil {
		return "", fmt.Errorf("%s: %s", file, describe(err))
	}
	data, line, err := plainText(saved)
	if err != nil {
		return "", fmt.Errorf("%s:%d: %w", file, line, err)
	}
	return string(bytes.TrimSpace(data)), nil
}
