package rig

// ForemanSettings holds the top-level keys of gitrig.yaml that belong to the foreman.
type ForemanSettings struct {
	Limits struct {
		Host *bool `json:"host"`
	} `json:"limits"`
}

func (*ForemanSettings) check(Place) {}
