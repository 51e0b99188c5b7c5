package rig

// MaintainSettings holds the top-level keys of gitrig.yaml that belong to maintain.
type MaintainSettings struct{}

func (*MaintainSettings) check(Place) {}
