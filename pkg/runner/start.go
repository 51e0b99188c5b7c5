package runner

import (
	"maps"
	"slices"

	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// Start is what the tick gives a runner to launch.
type Start struct {
	Provider rig.Provider
	Project  string
	Launch   provider.Launch
}

// Locate fills in all that depends on where the rig's home is, which differs on a node.
func (s *Start) Locate(h home.Rig, live *rig.Rig, row rig.Seat) error {
	brief, err := live.Brief(row)
	l := &s.Launch
	l.Dir, l.AgentDir, l.Binary = h.Clone(row.Name, s.Project), h.AgentDir(row.Name), h.Binary()
	l.Guidance, l.Skills, l.Subagents = brief.Guidance, brief.Skills, brief.Subagents
	l.Writable = []string{h.SeatDir(row.Name), h.State(), h.Mirrors(), h.Logs()}
	l.Readable = []string{h.Live(), h.Installs()}
	l.Allowed = slices.Clone(brief.Allowed)
	for _, name := range live.ProjectNames() {
		project := live.Projects[name]
		l.Allowed = slices.Concat(l.Allowed, []string{project.Gate, project.Setup}, slices.Sorted(maps.Values(project.Suites)))
	}
	l.Allowed = slices.DeleteFunc(l.Allowed, func(command string) bool { return command == "" })
	return err
}
