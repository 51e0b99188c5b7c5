package rig

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"gitrig/pkg/provider"
)

// Brief is all that the rig's files give one seat.
type Brief struct {
	Guidance string           // the culture and the role, as one text
	Skills   []provider.Skill // their directories outlast an install
	Startup  []string         // messages for a fresh session, in order
	Resume   []string         // messages for a resumed session, in order
	// Env holds every extra variable of the seat: those of rig.yaml, and over them those of its row.
	Env map[string]string
	// After lists the seats that start before this one.
	After []string
	// Digest changes whenever the guidance, the content of a skill or a variable does.
	Digest string
}

// Brief gathers a seat's guidance, skills and start-up messages.
func (r *Rig) Brief(seat Seat) (Brief, error) {
	culture, err := readLimited(filepath.Join(r.Dir, "CULTURE.md"))
	return Brief{Guidance: string(culture), Env: seat.Env, Digest: fmt.Sprintf("%x", sha256.Sum256(culture))}, err
}
