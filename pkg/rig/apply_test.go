package rig

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// tangled shares members and values through anchors, so that a careless edit of one changes another.
const tangled = `# top
name: t
summary: >
  Folded
    and indented

  text.
keep: |+
  trailing

x-model: &model opus
pods:
  - id: a
    label: A
    members: &both
      - &first {id: x, agent_ref: "local:agents/own", runtime: &runtime codex, model: *model, mine: 1}

      - <<: *first # merged
        id: y
  - id: b
    label: B
    members: *both
  - id: c
    members:
      - *first
      - {id: z, agent_ref: "local:agents/own", runtime: *runtime, mine: 1}
    edges: [{kind: delegates_to, from: x, to: z}]
edges:
  - {kind: delegates_to, from: a.x, to: b.y}
`

func TestApplyFollowsAnyTableAndKeepsTheRest(t *testing.T) {
	original := []string{"a-x", "a-y", "b-x", "b-y", "c-x", "c-z"}
	name := rapid.SampledFrom(append([]string{"a-new", "d-x", "1-2", "null-true"}, original...))
	seat := rapid.Custom(func(t *rapid.T) Seat {
		return Seat{
			Name: name.Draw(t, "name"), Type: Builder,
			Provider: rapid.SampledFrom([]Provider{Claude, Codex, Command}).Draw(t, "provider"),
			Model:    rapid.SampledFrom([]string{"", "opus", "4.10"}).Draw(t, "model"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		saved, owned := []byte(tangled), map[string]bool{}
		for _, name := range original {
			owned[name] = true
		}
		for range 3 {
			r := &Rig{Seats: rapid.SliceOfNDistinct(seat, 0, 8, func(s Seat) string { return s.Name }).Draw(t, "seats")}
			var err error
			if saved, _, err = r.Apply(saved); err != nil {
				t.Fatal(err)
			}
			if again, drift, err := r.Apply(saved); err != nil || len(drift) > 0 || !bytes.Equal(again, saved) {
				t.Fatalf("not in step: %v %v\n%s", err, drift, saved)
			}
			spec := decodeSpec(SpecFile, saved)
			if _, broken := spec.launchOrder(); len(spec.members) != len(r.Seats) || len(spec.Pods) == 0 || len(broken) > 0 {
				t.Fatalf("wrong members or edges: %v\n%s", broken, saved)
			}
			stillOwned := map[string]bool{}
			for _, s := range r.Seats {
				m := spec.members[s.Name]
				stillOwned[s.Name] = owned[s.Name]
				if m.Model != s.Model || m.Runtime != s.Provider.Runtime() || m.at.At("mine").Present() != owned[s.Name] {
					t.Fatalf("%s is wrong in\n%s", s.Name, saved)
				}
			}
			owned = stillOwned
			if !strings.HasPrefix(string(saved), "# top\n") || spec.Summary != "Folded\n  and indented\n\ntext.\n" ||
				textOf(spec.doc.root, "keep") != "trailing\n\n" || textOf(spec.doc.root, "x-model") != "opus" {
				t.Fatalf("other keys changed:\n%s", saved)
			}
		}
	})
}
