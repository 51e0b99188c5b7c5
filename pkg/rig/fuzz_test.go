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
