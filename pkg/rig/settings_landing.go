package rig

// LandingSettings holds the top-level keys of gitrig.yaml that belong to landing.
type LandingSettings struct{}

func (*LandingSettings) check(Place) {}

// ProjectLanding holds the keys of one project that belong to landing.
type ProjectLanding struct{}

func (*ProjectLanding) check(Place) {}
