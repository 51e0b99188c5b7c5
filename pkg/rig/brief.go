package rig

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gitrig/pkg/provider"
)

// Brief is all that the rig's files give one seat.
type Brief struct {
	Guidance  string           // the culture and the role, as one text
	Skills    []provider.Skill // their directories outlast an install
	Subagents []provider.Subagent
	Startup   []string // messages for a fresh session, in order
	Resume    []string // messages for a resumed session, in order
	// Env holds every extra variable of the seat: those of rig.yaml, and over them those of its row.
	Env map[string]string
	// Allowed lists the programs that the guidance tells the agent to run, besides git and gitrig.
	Allowed []string
	// After lists the seats that start before this one.
	After []string
	// Digest changes whenever the guidance, the content of a skill or a variable does.
	Digest string
	// SkillsDigest changes only with the skills and the subagents.
	SkillsDigest string
}

// OpenRigCommand is the name under which gitrig answers as OpenRig does, in the seats of an imported rig.
const OpenRigCommand = "rig"

// BridgeFile tells the seats of an imported rig how work flows here.
const BridgeFile = "GITRIG.md"

// Brief gathers a seat's guidance, skills and start-up messages. It fails if the seat cannot run without what is missing.
// Each seat's is gathered once and then shared, so callers must not change it.
func (r *Rig) Brief(seat Seat) (Brief, error) {
	s := r.open()
	defer s.Unlock()
	if err := s.spec.doc.Faults.Err(); err != nil {
		return Brief{}, err
	}
	b := s.briefs[seat.Name]
	if b == nil || !reflect.DeepEqual(b.seat, seat) {
		b = r.brief(s, seat)
		s.briefs[seat.Name] = b
	}
	return b.Brief, b.blocking.Err()
}

// briefing is a brief in the making.
type briefing struct {
	Brief
	seat  Seat
	rig   *Rig
	shelf *shelf

	blocking Faults // the seat cannot run
	lacking  Faults // it runs without something
	notes    Faults // all is as its files allow, yet worth saying

	sections      []string
	merged        map[string]bool
	digests       []string
	subagentNames map[string]bool
	commands      map[string]string // the prompt of each slash command that a plugin has
	late          []func()          // the start-up actions, which follow every file
	last          []func()
}

func (r *Rig) brief(s *shelf, seat Seat) *briefing {
	b := &briefing{seat: seat, rig: r, shelf: s, merged: map[string]bool{}, subagentNames: map[string]bool{}, commands: map[string]string{}}
	b.Env = map[string]string{}
	for _, name := range s.after[strings.ToLower(seat.Name)] {
		if earlier, ok := r.first(func(s Seat) bool { return strings.EqualFold(s.Name, name) }); ok {
			b.After = append(b.After, earlier.Name)
		}
	}
	spec := s.spec
	m, listed := spec.Member(seat.Name)
	if !listed {
		m = &Member{Pod: &Pod{}, at: spec.doc.At("pods")}
	}
	b.addVariables(spec.doc.At("env"), spec.Env)
	b.addVariables(m.at.At("env"), m.Env)
	maps.Copy(b.Env, seat.Env)
	if r.OpenRig {
		b.Env["OPENRIG_SESSION_NAME"], b.Env["OPENRIG_RUNTIME"] = spec.Address(seat.Name), seat.Provider.Runtime()
		b.Allowed = []string{OpenRigCommand}
	}
	if seat.Provider == Shell {
		if len(m.Startup.Files)+len(m.Startup.Actions) > 0 {
			b.notes = append(b.notes, m.at.At("startup").fault("not acted on: nothing is typed into a shell seat"))
		}
	} else {
		b.addLayers(seat, m)
	}
	for _, action := range slices.Concat(b.late, b.last) {
		action()
	}
	if seat.Provider == Command {
		b.Startup, b.Resume = nil, nil
	}
	b.Guidance = strings.Join(b.sections, "\n\n")
	b.SkillsDigest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", b.digests)))
	b.Digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.Guidance, b.SkillsDigest, b.Env)))
	return b
}

// Address is how OpenRig's commands name a seat.
func (s *Spec) Address(seat string) string { return seat + "@" + s.Name }

func (b *briefing) addLayers(seat Seat, m *Member) {
	spec := b.shelf.spec
	b.sections = append(b.sections, fmt.Sprintf("You are the seat `%s` (type %s) in a gitrig rig.", seat.Name, seat.Type))
	if b.rig.OpenRig {
		b.merge(spec.doc.At(), ".", BridgeFile, &b.lacking)
	}
	if spec.CultureFile != "" {
		b.merge(spec.doc.At("culture_file"), ".", spec.CultureFile, &b.lacking)
	}
	switch {
	case m.Seat != "" && m.AgentRef != terminalAgent:
		b.addAgent(m.at, m.AgentRef, m.Profile)
	case !b.rig.OpenRig:
		b.addAgent(m.at, defaultAgentPrefix+seat.defaultAgent(), defaultProfile)
	}
	b.addStartup(spec.doc.At("startup"), ".", spec.Startup)
	if m.Seat != "" {
		b.addStartup(m.podAt.At("startup"), ".", m.Pod.Startup)
		b.addStartup(m.at.At("startup"), ".", m.Startup)
	}
	if m.PromptFile != "" {
		b.merge(m.at.At("append_system_prompt_file"), ".", m.PromptFile, &b.lacking)
	}
}

func (b *briefing) addVariables(at Place, variables map[string]string) {
	for name, value := range variables {
		if problem := variableProblem(name, value); problem != "" {
			b.lacking = append(b.lacking, at.At(name).fault("%s", problem))
		} else {
			b.Env[name] = value
		}
	}
}

func (b *briefing) addAgent(member Place, ref, profileName string) {
	a, problem := b.shelf.agent(b.rig.Dir, ".", ref)
	if a == nil {
		b.blocking = append(b.blocking, member.At("agent_ref").fault("%s", problem))
		return
	}
	if b.blocking = append(b.blocking, a.doc.Faults...); len(a.doc.Faults) > 0 {
		return
	}
	chosen, ok := a.Profiles[profileName]
	if !ok {
		b.blocking = append(b.blocking, member.At("profile").fault("%s has no profile %q: add it, or choose one of [%s]",
			a.doc.File, profileName, strings.Join(slices.Sorted(maps.Keys(a.Profiles)), ", ")))
		return
	}
	imports, at := b.imports(a), a.doc.At("profiles", profileName)
	for _, kind := range []string{guidanceKind, skillKind, subagentKind, pluginKind} {
		for i, id := range chosen.Uses.of(kind) {
			b.use(at.At("uses", kind, i), kind, id, a, imports)
		}
	}
	b.addStartup(a.doc.At("startup"), a.dir, a.Startup)
	b.addStartup(at.At("startup"), a.dir, chosen.Startup)
}

// imports returns the agents that a imports. Their own imports count for nothing, as in OpenRig.
func (b *briefing) imports(a *agent) []*agent {
	var found []*agent
	for i, wanted := range a.Imports {
		at := a.doc.At("imports", i)
		imported, problem := b.shelf.agent(b.rig.Dir, a.dir, wanted.Ref)
		if imported == nil {
			b.lacking = append(b.lacking, at.fault("%s", problem))
			continue
		}
		b.lacking = append(b.lacking, imported.doc.Faults...)
		if wanted.Version != "" && wanted.Version != imported.Version {
			b.lacking = append(b.lacking, at.At("version").fault("%s is version %q, and is used as it is: make the two agree", imported.doc.File, imported.Version))
		}
		if len(imported.Imports) > 0 {
			b.notes = append(b.notes, imported.doc.At("imports").fault("not acted on where this agent is itself imported"))
		}
		found = append(found, imported)
	}
	return found
}

// read returns the text of a file that is named at a place, or adds to problems why it cannot.
func (b *briefing) read(at Place, dir, relative string, problems *Faults) (file, text string, ok bool) {
	file, safe := below(dir, relative)
	if !safe {
		*problems = append(*problems, at.fault("%q leads out of %s: give a relative path with no `..`", relative, describeDir(dir)))
		return "", "", false
	}
	text, err := readText(b.rig.Dir, file)
	if err != nil {
		*problems = append(*problems, at.fault("%v", err))
	}
	return file, text, err == nil
}

func describeDir(dir string) string {
	if dir == "." {
		return "the rig"
	}
	return dir
}

// merge adds a file to the guidance, once.
func (b *briefing) merge(at Place, dir, relative string, problems *Faults) {
	if file, text, ok := b.read(at, dir, relative, problems); ok && !b.merged[file] {
		b.sections, b.merged[file] = append(b.sections, text), true
	}
}
