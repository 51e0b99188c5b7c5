// Package harness runs scripts against the real gitrig binary, each in a scratch HOME.
package harness

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

// Verbs are the commands that a script has beyond testscript's own.
type Verbs = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// Source is the root of this checkout.
func Source() string {
	dir, _ := os.Getwd()
	for !files.Exists(filepath.Join(dir, "go.mod")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

// Tool returns the path of a program that `make test-real` installs, such as claude or gitea.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(cmp.Or(os.Getenv("GITRIG_TEST_TOOLS"), filepath.Join(Source(), ".tools", "bin")), name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: `make tools` installs it", err)
	}
	return path
}

// Binary returns the path of gitrig: GITRIG_TEST_BINARY, which `make test` builds once, or else a fresh bin/gitrig.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("GITRIG_TEST_BINARY"); path != "" {
		return path, nil
	}
	cmd := exec.Command("make", "-s", "build")
	cmd.Dir = Source()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("make build: %w\n%s", err, out)
	}
	return filepath.Join(Source(), "bin", "gitrig"), nil
})

// Environ makes a scratch HOME in dir and returns the whole environment for programs that run there.
// Its PATH holds gitrig and the system's tools, but no agent that the developer has installed.
func Environ(t testing.TB, dir string) []string {
	t.Helper()
	homeDir, bin := filepath.Join(dir, "home"), filepath.Join(dir, ".bin")
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.MkdirAll(homeDir, 0o700))
	must(os.MkdirAll(bin, 0o700))
	must(os.Symlink(Binary(t), filepath.Join(bin, "gitrig")))
	for _, tool := range []string{"git", "tmux"} {
		path, err := exec.LookPath(tool)
		must(err)
		must(os.Symlink(path, filepath.Join(bin, tool)))
	}
	// Newer gits leave their upkeep running after a commit, where it would race a clone or a removal of the repository.
	config := "[user]\n\tname = Operator\n\temail = operator@example.com\n[init]\n\tdefaultBranch = main\n[gc]\n\tautoDetach = false\n"
	must(os.WriteFile(filepath.Join(homeDir, ".gitconfig"), []byte(config), 0o600))
	return []string{
		"HOME=" + homeDir,
		"GITRIG_HOME=" + filepath.Join(dir, "rigs"),
		"PATH=" + bin + ":/usr/bin:/bin:/usr/sbin:/sbin",
		"GIT_CONFIG_NOSYSTEM=1",
		"LANG=C.UTF-8",
		"GORACE=" + os.Getenv("GORACE"),
	}
}

// StopRigs takes down every rig under dir's GITRIG_HOME, so that a failed test leaves nothing running.
func StopRigs(t testing.TB, dir string, env []string) {
	t.Helper()
	sockets, _ := filepath.Glob(filepath.Join(dir, "rigs", "*", "private"))
	for _, private := range sockets {
		cmd := exec.Command(Binary(t), "down", "--rig", filepath.Base(filepath.Dir(private)))
		cmd.Env = env
		_ = cmd.Run()
	}
}

// Run runs the scripts in the test's testdata directory. Each setup may add to a script's environment.
func Run(t *testing.T, extra Verbs, setups ...func(*testscript.Env) error) {
	verbs := Verbs{"exits": exits, "await": await, "capture": capture, "project": project, "table": table, "field": field, "shift-clock": shiftClock}
	maps.Copy(verbs, extra)
	Binary(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		Cmds:                verbs,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, Environ(t, env.WorkDir)...)
			env.Setenv("GITRIG_CLOCK_FILE", filepath.Join(env.WorkDir, ".clock"))
			for _, setup := range setups {
				if err := setup(env); err != nil {
					return err
				}
			}
			env.Defer(func() { StopRigs(t, env.WorkDir, env.Vars) })
			return nil
		},
	})
}
