//go:build real

// Package agents runs whole rigs with the real Claude Code and Codex on the mock model.
package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

func TestScripts(t *testing.T) {
	if mockmodel.Isolated(t) {
		harness.Run(t, harness.Verbs{"model": mockmodel.Verb}, mockmodel.Setup(t), lendGo)
	}
}

// lendGo lets a script build this project, with the developer's toolchain and caches and no network.
func lendGo(env *testscript.Env) error {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		return err
	}
	paths := strings.Split(string(out), "\n")
	env.Vars = append(env.Vars, "SOURCE="+harness.Source(), "GOCACHE="+paths[1], "GOMODCACHE="+paths[2], "GOPROXY=off", "GOFLAGS=-buildvcs=false")
	return os.Symlink(filepath.Join(paths[0], "bin", "go"), filepath.Join(env.WorkDir, ".bin", "go"))
}
