package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// LendGo is a setup that lets a script build this project, with the developer's toolchain and caches and no network.
func LendGo(env *testscript.Env) error {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		return err
	}
	paths := strings.Split(string(out), "\n")
	env.Vars = append(env.Vars, "SOURCE="+Source(), "GOCACHE="+paths[1], "GOMODCACHE="+paths[2], "GOPROXY=off", "GOFLAGS=-buildvcs=false")
	return os.Symlink(filepath.Join(paths[0], "bin", "go"), filepath.Join(env.WorkDir, ".bin", "go"))
}
