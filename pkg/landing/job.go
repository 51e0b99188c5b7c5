package landing

import (
	"context"
	"os"
	"path/filepath"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
)

// ConfinedAs returns the job with the confinement that the train gives to code which these seats wrote,
// and with a checkout that it shares only with jobs of the same name and confinement.
func (job Job) ConfinedAs(ctx context.Context, h home.Rig, live *rig.Rig, writers []string, name string) (Job, error) {
	found, err := (&sites{home: h, live: live}).of(ctx, writers)
	job.Seat, job.Cell, job.Place = found.seat, found.cell, found.key+"-"+name
	return job, err
}

// JobsRunning counts the gates and suites that are running on this machine.
func JobsRunning(h home.Rig) (running int) {
	entries, _ := os.ReadDir(marksDir(h))
	for _, entry := range entries {
		if owner, _ := files.ReadJSON[proc.ID](filepath.Join(marksDir(h), entry.Name())); owner.Alive() {
			running++
		}
	}
	return running
}
