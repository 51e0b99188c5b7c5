package rig

// WebSettings holds the top-level keys of gitrig.yaml that belong to web.
type WebSettings struct{}

func (*WebSettings) check(Place) {}
