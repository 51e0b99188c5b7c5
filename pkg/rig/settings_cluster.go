package rig

// ClusterSettings holds the top-level keys of gitrig.yaml that belong to cluster.
type ClusterSettings struct{}

func (*ClusterSettings) check(Place) {}
