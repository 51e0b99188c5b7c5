package tick

import (
	"errors"
	"os"
	"path/filepath"

	"gitrig/pkg/git"
)

// unlockMirrors keeps a git that was killed in a mirror from blocking a branch for good.
func (t *Tick) unlockMirrors() {
	t.every(slowTimer, "unlocking the mirrors", func() (err error) {
		entries, _ := os.ReadDir(t.home.Mirrors())
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".git" {
				err = errors.Join(err, git.At(filepath.Join(t.home.Mirrors(), entry.Name())).DropStaleLocks(t.ctx))
			}
		}
		return err
	})
}
