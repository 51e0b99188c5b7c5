package rig

import (
	"fmt"
	"slices"
	"strings"
)

// Review checks rig.yaml and every agent, guidance file and skill that a seat uses. Faults stop an install. Notes say
// what has no effect, and what a disabled seat or an imported rig does without.
func (r *Rig) Review() (faults, notes Faults) {
	s := r.open()
	defer s.Unlock()
	if len(s.spec.doc.Faults) > 0 {
		return s.spec.doc.Faults, nil
	}
	lacking := slices.Clone(s.edges)
	for _, seat := range r.Seats {
		if seat.Type == "" {
			continue
		}
		b := r.brief(s, seat)
		notes = append(notes, b.notes...)
		for name, value := range b.Env {
			if looksSecret(name, value) {
				notes = append(notes, r.SeatFault(seat.Name, "env", "%s looks like a secret, which is now in git, and which a backup leaves out: write \"${%[1]s}\" to pass your own variable instead", name))
			}
		}
		// Later words may be for a shell, or for another machine.
		if i := slices.IndexFunc(seat.Command[:min(2, len(seat.Command))], func(word string) bool { return strings.HasPrefix(word, "~/") }); i >= 0 {
			b.blocking = append(b.blocking, r.SeatFault(seat.Name, "command", "no shell reads %q, so its ~ stands for nothing: write the absolute path", seat.Command[i]))
		}
		if seat.Disabled != "" {
			notes = slices.Concat(notes, b.blocking, b.lacking)
		} else {
			faults, lacking = append(faults, b.blocking...), append(lacking, b.lacking...)
		}
	}
	notes = append(notes, s.spec.doc.notes...)
	for _, a := range s.agents {
		notes = append(notes, a.doc.notes...)
	}
	if r.OpenRig {
		return faults.Sorted(), append(notes, lacking...).Sorted()
	}
	return append(faults, lacking...).Sorted(), notes.Sorted()
}

// Needs says what the rig still lacks before it can land work.
func (r *Rig) Needs() []string {
	var needs []string
	if len(r.Projects) == 0 {
		needs = append(needs, "a project: "+NeedsProject)
	}
	for _, desk := range []SeatType{Builder, Reviewer} {
		if _, ok := r.first(func(s Seat) bool { return s.Type == desk && s.Disabled == "" }); !ok {
			needs = append(needs, fmt.Sprintf("a %s: add one with `gitrig seats add NAME --type %[1]s --provider claude`, or retype a seat with `gitrig seats set SEAT --type %[1]s`", desk))
		}
	}
	return needs
}
