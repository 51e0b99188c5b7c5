package tick

import (
	"path/filepath"

	"gitrig/pkg/backup"
	"gitrig/pkg/rig"
)

// runBackup keeps the rig's backup fresh, if its settings name a remote.
func (t *Tick) runBackup() {
	var schedule backup.Schedule
	var live *rig.Rig
	t.every(slowTimer, "the backup", func() (err error) {
		if dir, _ := filepath.EvalSymlinks(t.home.Live()); live == nil || live.Dir != dir {
			if live, err = t.ledger.Live(); err != nil {
				return err
			}
		}
		return schedule.Step(t.ctx, t.ledger, live)
	})
}
