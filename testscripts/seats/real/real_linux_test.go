//go:build real

// Package real tests seats with what only root can arrange: a small disk, and a process of another user.
package real

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

func TestScripts(t *testing.T) {
	if mockmodel.Isolated(t) {
		harness.Run(t, nil, smallDisk)
	}
}

// smallDisk gives GITRIG_HOME a disk of its own.
func smallDisk(env *testscript.Env) error {
	dir := filepath.Join(env.WorkDir, "rigs")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	env.Defer(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=160m,mode=700")
}
