package rig

import (
	"os"
	"path/filepath"
	"strings"
)

// SandboxSettings holds the top-level keys of gitrig.yaml that belong to the sandbox.
type SandboxSettings struct {
	Sandbox Sandbox `json:"sandbox"`
}

// Sandbox is what this machine's sandboxes get in every environment.
type Sandbox struct {
	// Read lists files and directories that confined commands may read, such as a toolchain that is not on PATH.
	Read []string `json:"read"`
}

func (s *SandboxSettings) check(at Place) {
	for i, path := range s.Sandbox.Read {
		if below, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join("/", os.Getenv("HOME"), below)
		}
		if s.Sandbox.Read[i] = path; !filepath.IsAbs(path) {
			at.At("sandbox", "read", i).Faultf("%q is not a whole path: begin it with / or ~/", path)
		}
	}
}
