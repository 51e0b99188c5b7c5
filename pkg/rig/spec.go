package rig

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitrig/pkg/text"
)

// Spec is the part of rig.yaml, an OpenRig spec, that gitrig acts on or that only describes.
type Spec struct {
	Version     string            `json:"version"`
	Name        string            `json:"name"`
	Summary     string            `json:"summary"`
	CultureFile string            `json:"culture_file"`
	Docs        []resource        `json:"docs"`
	Startup     startup           `json:"startup"`
	Env         map[string]string `json:"env"`
	Pods        []Pod             `json:"pods"`
	Edges       []Edge            `json:"edges"`

	doc     *Document
	members map[string]*Member // by the seat's name in lower case
}

// Pod is a named group of members.
type Pod struct {
	ID      string   `json:"id"`
	Label   string   `json:"label"`
	Summary string   `json:"summary"`
	Startup startup  `json:"startup"`
	Members []Member `json:"members"`
	Edges   []Edge   `json:"edges"`
}

// Member is a seat as rig.yaml has it.
type Member struct {
	ID            string            `json:"id"`
	Label         string            `json:"label"`
	Role          string            `json:"role"`
	AgentRef      string            `json:"agent_ref"`
	Profile       string            `json:"profile"`
	Runtime       string            `json:"runtime"`
	Model         string            `json:"model"`
	Cwd           string            `json:"cwd"`
	RestorePolicy string            `json:"restore_policy"`
	PromptFile    string            `json:"append_system_prompt_file"`
	Startup       startup           `json:"startup"`
	Env           map[string]string `json:"env"`

	// Seat is the name of the member's row in the table.
	Seat string `json:"-"`
	Pod  *Pod   `json:"-"`

	at, podAt Place
}

// LogicalID is how edges between pods name the member.
func (m *Member) LogicalID() string { return m.Pod.ID + "." + m.ID }

// Edge relates two members.
type Edge struct {
	Kind Word   `json:"kind"`
	From string `json:"from"`
	To   string `json:"to"`

	at Place
}

// Word is one of OpenRig's fixed words, in lower case however it was typed. Later releases add words, so none is refused.
type Word string

// UnmarshalText folds the word.
func (w *Word) UnmarshalText(typed []byte) error {
	*w = Word(strings.ToLower(strings.TrimSpace(string(typed))))
	return nil
}

type startup struct {
	Files []struct {
		Path      string `json:"path"`
		Hint      Word   `json:"delivery_hint"`
		Required  *bool  `json:"required"`
		AppliesOn []Word `json:"applies_on"`
	} `json:"files"`
	Actions []struct {
		Type       Word   `json:"type"`
		Value      string `json:"value"`
		Idempotent bool   `json:"idempotent"`
		Phase      Word   `json:"phase"`
		AppliesOn  []Word `json:"applies_on"`
	} `json:"actions"`
}

// OpenRig's words for what runs in a seat.
const (
	runtimeClaude   = "claude-code"
	runtimeCodex    = "codex"
	runtimeTerminal = "terminal"
	terminalAgent   = "builtin:terminal"
	terminalProfile = "none"
)

// Runtime is OpenRig's word for the provider. It has none for a program, so a command seat is a terminal there.
func (p Provider) Runtime() string {
	switch p {
	case Claude, Managed:
		return runtimeClaude
	case Codex:
		return runtimeCodex
	default:
		return runtimeTerminal
	}
}

func readSpec(dir string) *Spec {
	saved, err := readLimited(filepath.Join(dir, SpecFile))
	if err != nil {
		return &Spec{doc: &Document{File: SpecFile, Faults: Faults{{File: SpecFile, Text: describe(err)}}}}
	}
	return decodeSpec(SpecFile, saved)
}

func decodeSpec(file string, saved []byte) *Spec {
	s := &Spec{doc: &Document{File: file, foreign: true}, members: map[string]*Member{}}
	s.doc.decode(saved, s)
	s.index()
	return s
}

// index names each member's seat. Ids may hold dashes, so two members can spell one name: the later gets a number.
func (s *Spec) index() {
	taken := map[string]bool{}
	for p := range s.Pods {
		pod := &s.Pods[p]
		podAt := s.doc.At("pods", p)
		if pod.ID == "" {
			podAt.At("id").Faultf("missing: give the pod an id")
		}
		for i := range pod.Members {
			m := &pod.Members[i]
			m.Pod, m.podAt, m.at = pod, podAt, podAt.At("members", i)
			if m.ID == "" {
				m.at.At("id").Faultf("missing: give the member an id")
			}
			m.Seat = unusedName(seatNameOf(pod.ID, m.ID), taken)
			s.members[strings.ToLower(m.Seat)] = m
			if m.Seat != pod.ID+"-"+m.ID {
				m.at.At("id").notef("%s-%s is taken or is not a seat's name, so the seat is %s", pod.ID, m.ID, m.Seat)
			}
			if m.Cwd != "" && filepath.Clean(m.Cwd) != "." {
				m.at.At("cwd").notef("not acted on: each seat works in its own clone of the project")
			}
			noteRestorePolicy(m.at, m.RestorePolicy)
		}
	}
}

func noteRestorePolicy(at Place, policy string) {
	if policy != "" && policy != "resume_if_possible" {
		at.At("restore_policy").notef("not acted on: a seat resumes its session, and `gitrig fresh SEAT` gives it a blank one")
	}
}

// Member returns the member for a seat.
func (s *Spec) Member(seat string) (*Member, bool) {
	m, ok := s.members[strings.ToLower(seat)]
	return m, ok
}

// Members lists the members in the file's order.
func (s *Spec) Members() []*Member {
	var all []*Member
	for p := range s.Pods {
		for i := range s.Pods[p].Members {
			all = append(all, &s.Pods[p].Members[i])
		}
	}
	return all
}

// AllEdges returns the edges inside and between pods, with both ends written pod.member.
func (s *Spec) AllEdges() []Edge {
	var all []Edge
	for p, pod := range s.Pods {
		for i, e := range pod.Edges {
			all = append(all, Edge{e.Kind, pod.ID + "." + e.From, pod.ID + "." + e.To, s.doc.At("pods", p, "edges", i)})
		}
	}
	for i, e := range s.Edges {
		all = append(all, Edge{e.Kind, e.From, e.To, s.doc.At("edges", i)})
	}
	return all
}

// launchOrder returns, for each seat, the seats that start before it, all in lower case. A cycle leaves no order at all.
func (s *Spec) launchOrder() (after map[string][]string, broken Faults) {
	seats := map[string]string{}
	for seat, m := range s.members {
		seats[m.LogicalID()] = seat
	}
	after = map[string][]string{}
	for _, e := range s.AllEdges() {
		switch from, to := seats[e.From], seats[e.To]; {
		case from == "" || to == "":
			broken = append(broken, e.at.fault("%s to %s names a member that does not exist: mend or remove the edge", e.From, e.To))
		case e.Kind == "delegates_to":
			after[to] = append(after[to], from)
		case e.Kind == "spawned_by":
			after[from] = append(after[from], to)
		}
	}
	finished := map[string]bool{} // false while a seat's own predecessors are being visited
	var inCycle func(seat string) bool
	inCycle = func(seat string) bool {
		if done, seen := finished[seat]; seen {
			return !done
		}
		finished[seat] = false
		finished[seat] = !slices.ContainsFunc(after[seat], inCycle)
		return !finished[seat]
	}
	for _, seat := range slices.Sorted(maps.Keys(after)) {
		if inCycle(seat) {
			return nil, append(broken, s.members[seat].at.fault("the edges that lead to %s form a cycle, so the seats start in no order: remove one", seat))
		}
	}
	return after, broken
}

// noteIgnored names a key that has no effect, with the names that it lists. An empty one loses nothing.
func (p Place) noteIgnored(key string) {
	if !p.Present() || p.node.Kind != yaml.ScalarNode && len(p.node.Content) == 0 {
		return
	}
	var listed []string
	for _, item := range p.node.Content {
		if name := cmp.Or(textOf(item, "id"), resolved(item).Value); name != "" && p.node.Kind == yaml.SequenceNode {
			listed = append(listed, name)
		}
	}
	if p.node.Kind == yaml.ScalarNode {
		listed = []string{p.node.Value}
	}
	if len(listed) > 0 {
		p.path += " (" + text.Clip(strings.Join(listed, ", "), 200) + ")"
	}
	p.notef("%s", whyIgnored(key))
}

// whyIgnored says what becomes of a key of OpenRig's that gitrig does not act on.
func whyIgnored(key string) string {
	switch strings.ToLower(key) {
	case "permission_policy", "non_interruptive", "claude_permissions", "codex_permissions":
		return "not carried over: the agent's own permission guard stays on. To run without prompts, give the seat an environment (`gitrig env create`)"
	case "services":
		return "not acted on: start the services yourself before `gitrig up`"
	case "workspace":
		return "not acted on: name each repository under `projects` in gitrig.yaml"
	case "managed_blocks", "merge", "target":
		return "not acted on: guidance reaches the agent without a change to any file in the clone"
	case "runtime_resources", "codex_config_profile":
		return "not acted on: hooks, MCP servers and settings could run programs or turn the agent's guard off, so gitrig adds none"
	case "plugin_dirs", "agent_file":
		return "not acted on: declare it under `resources` in the member's agent.yaml, as a plugin or as guidance, and list it under `uses`"
	default:
		return "not acted on"
	}
}
