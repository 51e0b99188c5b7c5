// Package home knows where a rig keeps each of its things, and finds the rig that a command means.
package home

import "path/filepath"

// Rig is one rig's place on this machine.
type Rig struct {
	Name string
	Dir  string // $GITRIG_HOME/<name>
}

func (r Rig) path(parts ...string) string {
	return filepath.Join(append([]string{r.Dir}, parts...)...)
}

// Live is the installed copy of the rig's files.
func (r Rig) Live() string { return r.path("live") }

// Installs holds each installed version of the rig's files, and the link `current` to one of them. LIVE is a fixed
// link to that link, so one rename here installs a version for every reader, in a sandbox too.
func (r Rig) Installs() string { return r.path("installs") }

// State is the git repository of tickets, mail and the journal.
func (r Rig) State() string { return r.path("state") }

// Facts is where fast-changing facts live: under STATE, but never committed.
func (r Rig) Facts(parts ...string) string {
	return filepath.Join(r.path("state", "facts"), filepath.Join(parts...))
}

// Metrics is the auditor's directory.
func (r Rig) Metrics() string { return r.path("metrics") }

// Seats holds every seat's clones.
func (r Rig) Seats() string { return r.path("seats") }

// SeatDir holds one seat's clones.
func (r Rig) SeatDir(seat string) string { return r.path("seats", seat) }

// Clone is a seat's clone of a project.
func (r Rig) Clone(seat, project string) string { return r.path("seats", seat, project) }

// AgentDir holds a seat's agent settings and sessions. The seat can write it.
func (r Rig) AgentDir(seat string) string { return r.path("agents", seat) }

// Mirrors holds the rig's bare mirrors of its projects.
func (r Rig) Mirrors() string { return r.path("mirrors") }

// Mirror is the rig's own bare mirror of a project, and each seat's origin.
func (r Rig) Mirror(project string) string { return r.path("mirrors", project+".git") }

// Logs is where gate, set-up and tick logs go. Seats can read it.
func (r Rig) Logs(parts ...string) string {
	return filepath.Join(r.path("logs"), filepath.Join(parts...))
}

// Work is where the rig's own checkouts and caches go. All of it can be made again.
func (r Rig) Work(parts ...string) string {
	return filepath.Join(r.path("work"), filepath.Join(parts...))
}

// Saved is where work rescued from clones goes. Nothing removes it.
func (r Rig) Saved(parts ...string) string {
	return filepath.Join(r.path("saved"), filepath.Join(parts...))
}

// Private is where keys, locks, sockets and process records go. No confined seat can read it.
func (r Rig) Private(parts ...string) string {
	return filepath.Join(r.path("private"), filepath.Join(parts...))
}

// Bin is the directory that leads each seat's PATH.
func (r Rig) Bin() string { return r.path("bin") }

// Binary is the rig's pinned gitrig, which the tick and the seats run.
func (r Rig) Binary() string { return r.path("bin", "gitrig") }
