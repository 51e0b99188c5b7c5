package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readNomad(t *testing.T, settings string) (Nomad, Faults) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{SeatsFile: `{"seats": []}`, SettingsFile: settings} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r, faults := Read(dir)
	return r.Nomad, faults
}

func TestNothingRunsOnNomadUnlessItIsSet(t *testing.T) {
	if n, faults := readNomad(t, "check: make"); len(faults) > 0 || n.Gates || n.Door != "" || n.Hosts("build-a") {
		t.Errorf("with no key: %+v, %v", n, faults)
	}
	n, faults := readNomad(t, "\ufeffnomad:\r\n  door: 10.0.0.5:4747\r\n  seats: [Build-*]\r\n")
	if len(faults) > 0 || !n.Gates || !n.Hosts("build-a") || n.Hosts("review-a") {
		t.Errorf("with the key: %+v, %v", n, faults)
	}
}

func TestFaultsInNomadSettingsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`{address: "http://n:4646"}`:                         "nomad.door",
		`{door: "0.0.0.0:4747"}`:                             "nomad.door",
		`{door: "rig:0"}`:                                    "nomad.door",
		`{door: "rig:1", address: "n:4646"}`:                 "nomad.address",
		`{door: "rig:1", address: "http://u:secret@n:4646"}`: "holds a login",
		`{door: "rig:1", seats: ["build-["]}`:                "nomad.seats",
		`{door: "rig:1", memory: 1}`:                         "nomad.memory",
	} {
		_, faults := readNomad(t, "nomad: "+settings)
		if len(faults) != 1 || !strings.Contains(faults.Err().Error(), want) || strings.Contains(faults.Err().Error(), "secret") {
			t.Errorf("%s: got %v, want one fault with %q", settings, faults, want)
		}
	}
}
