package seat

import (
	"slices"

	"gitrig/pkg/confine"
	"gitrig/pkg/desk"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// Admitted leaves out the desks whose environment is not available in the project.
func Admitted(h home.Rig, live *rig.Rig, desks []desk.Desk, project string) []desk.Desk {
	if len(live.Projects) < 2 {
		return desks // a seat that its only project does not admit never starts
	}
	return slices.DeleteFunc(slices.Clone(desks), func(d desk.Desk) bool {
		cell, err := confine.For(h, live, d.Seat)
		return err != nil || !cell.Admits(project)
	})
}

// Desks describes the table as the tick last saw it. With the tick stopped, only the tickets that seats hold count.
func Desks(h home.Rig, live *rig.Rig, view ledger.View) ([]desk.Desk, error) {
	held, err := Holdings(view)
	supervised := Supervision(h).PID != 0
	var desks []desk.Desk
	for _, row := range live.Seats {
		record := Load(h, row.Name)
		d := desk.Desk{Seat: row, Load: len(held[row.Name]), LastGiven: record.LastGiven, Away: row.Disabled != ""}
		if supervised {
			d.Away, d.Tight, d.Wait = record.Away, record.Tight, record.Reason
			if record.State == provider.Idle && record.Cause == NoWork {
				d.Wait = ""
			} else if d.Wait == "" {
				d.Wait = "it is " + string(record.State)
			}
		}
		desks = append(desks, d)
	}
	return desks, err
}
