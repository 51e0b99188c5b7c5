package home

// Installs holds each installed version of the rig's files, and the link `current` to one of them. LIVE is a fixed
// link to that link, so one rename here installs a version for every reader, in a sandbox too.
func (r Rig) Installs() string { return r.path("installs") }
