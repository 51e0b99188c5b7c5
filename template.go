// Package gitrig embeds the default rig, which is the root of this repository.
package gitrig

import (
	"embed"
	"io/fs"
)

//go:embed seats.json rig.yaml gitrig.yaml CULTURE.md numbers.json
//go:embed agents skills environments watchdogs probes production projects
var template embed.FS

//go:embed all:state
var state embed.FS

// Template returns the files that `gitrig init` starts a rig from.
func Template() fs.FS { return template }

// StateSkeleton returns the files of a new STATE.
func StateSkeleton() (fs.FS, error) { return fs.Sub(state, "state") }
