package rig

// SandboxSettings holds the top-level keys of gitrig.yaml that belong to the sandbox.
type SandboxSettings struct{}

func (*SandboxSettings) check(Place) {}
