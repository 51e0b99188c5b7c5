package rig

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func addShipped(f *testing.F, file string) {
	saved, err := os.ReadFile(filepath.Join("..", "..", file))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(saved)
	f.Add(append([]byte("\ufeff"), bytes.ReplaceAll(saved, []byte("\n"), []byte("\r\n"))...))
}

func FuzzTable(f *testing.F) {
	addShipped(f, SeatsFile)
	f.Add([]byte(`{"seats": [{"name": "a-b", "type": "other", "tier": "light", "provider": "command", "command": ["sh"], "env": {"A": "${B}"}}]}`))
	f.Fuzz(func(t *testing.T, saved []byte) {
		seats, faults := DecodeTable(saved)
		if len(faults) > 0 {
			return
		}
		written, err := EncodeTable(seats)
		again, faults := DecodeTable(written)
		rewritten, _ := EncodeTable(again)
		if err != nil || len(faults) > 0 || !bytes.Equal(written, rewritten) {
			t.Errorf("%q is written as %q, which reads back as %q (%v, %v)", saved, written, rewritten, err, faults)
		}
	})
}

func FuzzYAML(f *testing.F) {
	addShipped(f, SettingsFile)
	addShipped(f, "rig.yaml")
	f.Add([]byte("projects:\n  a: &a {repo: /r, gate: 'true', gate_timeout: 5m, approve: [x]}\n  b: {<<: *a}\nlimits: {reserve: 1e1}\n"))
	f.Fuzz(func(t *testing.T, saved []byte) {
		for _, into := range []any{new(Settings), new(Spec)} {
			doc := Decode("some.yaml", saved, into)
			for _, fault := range doc.Faults {
				if fault.File != "some.yaml" || fault.Line < 0 || fault.Text == "" {
					t.Errorf("%q has the fault %#v", saved, fault)
				}
			}
			if !doc.Parsed() && len(doc.Faults) == 0 {
				t.Errorf("%q is neither read nor refused", saved)
			}
		}
	})
}

// FuzzRewrite holds the editing of YAML to its promises: what Apply writes is in step and stays as it is, and taking
// out secrets leaves none.
func FuzzRewrite(f *testing.F) {
	addShipped(f, SpecFile)
	f.Add([]byte("env: &e {API_KEY: hunter22}\npods:\n  - id: a\n\n    members: [&m {id: b, env: *e}, {<<: *m, id: c}] # both\n"))
	r := &Rig{Seats: []Seat{{Name: "a-c", Type: Builder, Provider: Claude, Model: "opus"}, {Name: "new-one", Type: Other, Provider: Shell}}}
	f.Fuzz(func(t *testing.T, saved []byte) {
		applied, _, err := r.Apply(saved)
		if err != nil {
			return
		}
		if again, drift, err := r.Apply(applied); err != nil || len(drift) > 0 || !bytes.Equal(again, applied) {
			t.Errorf("%q is applied as %q, and that as %q (%v, %v)", saved, applied, again, drift, err)
		}
		mended, _ := WithoutSecrets(SpecFile, saved)
		if _, left := WithoutSecrets(SpecFile, mended); len(left) > 0 {
			t.Errorf("%q is mended as %q, which still has %v", saved, mended, left)
		}
	})
}
