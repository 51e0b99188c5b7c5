package rig

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Apply returns the content of rig.yaml brought in step with the table, and each way in which it was not.
// The table owns which members exist, their runtime and their model. All else stays as it is.
func (r *Rig) Apply(saved []byte) (content []byte, drift Faults, err error) {
	spec := decodeSpec(SpecFile, saved)
	if err := spec.doc.Faults.Err(); err != nil {
		return nil, nil, err
	}
	a := &applier{spec: spec, imported: r.OpenRig, seats: map[string]Seat{}, gone: map[string]bool{}}
	for _, seat := range r.Seats {
		a.seats[strings.ToLower(seat.Name)] = seat
	}
	content, err = rewrite(SpecFile, saved, func(root *yaml.Node) *yaml.Node {
		pods := itemsOf(root, "pods")
		for p := range pods {
			pods[p] = a.updatePod(pods[p], &spec.Pods[p])
		}
		for _, seat := range r.Seats {
			if _, listed := spec.Member(seat.Name); !listed {
				pods = a.addMember(pods, seat)
			}
		}
		return a.dropEdges(withItems(root, "pods", a.dropEmptied(pods)), "")
	})
	return content, a.drift, err
}

// Drift lists the ways in which rig.yaml is out of step with the table.
func (r *Rig) Drift() Faults {
	saved, err := ReadSaved(r.Dir, SpecFile)
	if err != nil || len(r.table.Faults) > 0 {
		return nil // those have faults of their own
	}
	_, drift, _ := r.Apply(saved)
	return drift
}

type applier struct {
	spec     *Spec
	imported bool
	seats    map[string]Seat // by name, in lower case
	gone     map[string]bool // the logical ids of removed members, and the ids of their pods
	drift    Faults
}

func (a *applier) differs(at Place, format string, args ...any) {
	a.drift = append(a.drift, at.fault("%s: run `gitrig seats apply`", fmt.Sprintf(format, args...)))
}

func (a *applier) updatePod(node *yaml.Node, pod *Pod) *yaml.Node {
	var kept []*yaml.Node
	for i, before := range itemsOf(node, "members") {
		m := &pod.Members[i]
		seat, seated := a.seats[strings.ToLower(m.Seat)]
		if !seated {
			a.gone[m.LogicalID()], a.gone[pod.ID] = true, true
			a.differs(m.at, "%s is not in %s", m.Seat, SeatsFile)
			continue
		}
		after := before
		if seat.Provider != NoProvider {
			after = a.updateMember(before, seat)
		}
		if after != before {
			a.differs(m.at, "%s differs from its row in %s", m.Seat, SeatsFile)
		}
		kept = append(kept, after)
	}
	return a.dropEdges(withItems(node, "members", kept), pod.ID+".")
}

func (a *applier) updateMember(node *yaml.Node, seat Seat) *yaml.Node {
	runtime, ref := seat.Provider.Runtime(), textOf(node, "agent_ref")
	if runtime == runtimeTerminal {
		node = withText(withText(node, "agent_ref", terminalAgent), "profile", terminalProfile)
	} else if ref == "" && seat.Disabled == "" || ref == terminalAgent || !a.imported && isOtherTypesAgent(ref, seat) {
		node = withText(withText(node, "agent_ref", defaultAgentPrefix+seat.defaultAgent()), "profile", defaultProfile)
	}
	return withText(withText(node, "runtime", runtime), "model", seat.Model)
}

// isOtherTypesAgent reports whether ref is the default agent of a type that the seat no longer has.
func isOtherTypesAgent(ref string, seat Seat) bool {
	name, isDefault := strings.CutPrefix(ref, defaultAgentPrefix)
	if name == "orchestrator" || name == "helm" {
		return isDefault && seat.Type != Planner
	}
	return isDefault && (SeatType(name).IsDesk() || SeatType(name) == Other) && SeatType(name) != seat.Type
}

// addMember puts a seat in the pod whose id is the longest prefix of its name, or else in a new pod.
func (a *applier) addMember(pods []*yaml.Node, seat Seat) []*yaml.Node {
	a.differs(a.spec.doc.At("pods"), "%s is missing", seat.Name)
	podID, _, _ := strings.Cut(seat.Name, "-")
	index := len(pods)
	for p, pod := range pods {
		if id := textOf(pod, "id"); len(id) >= len(podID) && strings.HasPrefix(seat.Name, id+"-") && len(seat.Name) > len(id)+1 {
			podID, index = id, p
		}
	}
	if index == len(pods) {
		pods = append(pods, mapping("id", podID, "label", podID))
	}
	seat.Disabled = ""
	member := withText(a.updateMember(mapping("id", strings.TrimPrefix(seat.Name, podID+"-")), seat), "cwd", ".")
	pods[index] = withItems(pods[index], "members", append(itemsOf(pods[index], "members"), member))
	return pods
}

// dropEmptied removes each pod that lost its last member and says nothing else. A spec needs one pod.
func (a *applier) dropEmptied(pods []*yaml.Node) []*yaml.Node {
	kept := slices.DeleteFunc(slices.Clone(pods), func(pod *yaml.Node) bool {
		return a.gone[textOf(pod, "id")] && len(itemsOf(pod, "members")) == 0 &&
			!slices.ContainsFunc(entries(resolved(pod)), func(e entry) bool {
				return indexFold([]string{"id", "label", "members", "edges"}, e.key.Value) < 0
			})
	})
	if len(kept) == 0 {
		return pods[:min(len(pods), 1)]
	}
	return kept
}

func (a *applier) dropEdges(node *yaml.Node, prefix string) *yaml.Node {
	return withItems(node, "edges", slices.DeleteFunc(itemsOf(node, "edges"), func(edge *yaml.Node) bool {
		return a.gone[prefix+textOf(edge, "from")] || a.gone[prefix+textOf(edge, "to")]
	}))
}
