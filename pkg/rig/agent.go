package rig

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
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

// offer holds the two kinds of resource that gitrig delivers.
type offer[T any] struct {
	Guidance []T `json:"guidance"`
	Skills   []T `json:"skills"`
}

// The keys of an offer.
const (
	guidanceKind = "guidance"
	skillKind    = "skills"
)

func (o offer[T]) of(kind string) []T {
	if kind == skillKind {
		return o.Skills
	}
	return o.Guidance
}

type resource struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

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

// skill is what a skill's directory holds.
type skill struct {
	name   string // from the front matter
	digest string
	err    error  // why it cannot be delivered
	faults Faults // why an agent would pass over it
}

func (s *shelf) skill(root, dir string) skill {
	found, ok := s.skills[dir]
	if !ok {
		found = readSkill(root, dir)
		s.skills[dir] = found
	}
	return found
}

// undeclaredSkill finds a skill in the rig's own skills/, by its directory or by the name that it gives itself.
func (s *shelf) undeclaredSkill(root, id string) (string, bool) {
	if s.offered == nil {
		s.offered = map[string]string{}
		// A rig need not have the directory.
		found, _ := os.ReadDir(filepath.Join(root, skillsDir))
		for _, entry := range found {
			dir := path.Join(skillsDir, entry.Name())
			if name := s.skill(root, dir).name; name != "" && s.offered[name] == "" {
				s.offered[name] = dir
			}
			s.offered[entry.Name()] = dir
		}
	}
	dir, ok := s.offered[id]
	return dir, ok
}

func readSkill(root, dir string) skill {
	file := path.Join(dir, skillFile)
	body, err := readText(root, file)
	if err != nil {
		return skill{err: err}
	}
	var head struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	doc := &Document{File: file, foreign: true}
	if matter, _, closed := strings.Cut(body, "\n---"); closed && strings.HasPrefix(matter, "---") {
		doc.decode([]byte(matter), &head)
	}
	if len(doc.Faults) == 0 && (head.Name == "" || head.Description == "") {
		doc.Faults = Faults{{File: file, Line: 1, Text: "agents choose a skill by its front matter: start the file with a `name` and a `description` between two `---` lines"}}
	}
	digest, err := digestTree(os.DirFS(filepath.Join(root, dir)))
	return skill{name: head.Name, digest: digest, err: err, faults: doc.Faults}
}

func digestTree(tree fs.FS) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file, err := tree.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, _ = fmt.Fprintf(sum, "%q %d %t\n", name, info.Size(), info.Mode()&0o100 != 0)
		_, err = io.Copy(sum, file)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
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
