//go:build real

// Package sandbox tests what a confined command can and cannot do. It needs bubblewrap, and runs in namespaces of
// its own, where every address belongs to a server of the test's.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
	"gitrig/testscripts/registry"
)

func TestAsRoot(t *testing.T) {
	if mockmodel.Isolated(t) {
		layNetwork(t)
		runScripts(t)
	}
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if !mockmodel.Isolated(t) {
		return
	}
	if os.Getuid() != 0 {
		runScripts(t)
		return
	}
	layNetwork(t)
	// That user may be unable to read the checkout.
	dir, err := os.MkdirTemp("", "ordinary-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755), os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")))
	for name, program := range map[string]string{"test": os.Args[0], "gitrig": harness.Binary(t), "uv": harness.Tool(t, "uv")} {
		run(t, "install", "-m", "755", program, filepath.Join(dir, name))
	}
	become := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	if ids, _ := os.ReadFile("/proc/self/uid_map"); strings.HasSuffix(strings.TrimSpace(string(ids)), " 1") {
		// An ordinary user started the test, and has only their own id to map.
		become = []string{"unshare", "--map-user=1000", "--map-group=1000"}
	}
	cmd := exec.Command(become[0], append(append(become[1:], filepath.Join(dir, "test")), os.Args[1:]...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.Output(), t.Output()
	cmd.Env = append(os.Environ(), "GITRIG_TEST_BINARY="+filepath.Join(dir, "gitrig"), "GITRIG_TEST_TOOLS="+dir, "PATH=/usr/local/bin:/usr/bin:/bin")
	check(t, cmd.Run())
}

// TestRealAgents runs Claude Code and Codex, confined, against the scripted model.
func TestRealAgents(t *testing.T) {
	if !mockmodel.Isolated(t) {
		return
	}
	layNetwork(t)
	authority := serveWorld(t)
	t.Chdir("agents")
	harness.Run(t, harness.Verbs{"model": mockmodel.Verb}, mockmodel.Setup(t), func(env *testscript.Env) error {
		env.Setenv("SSL_CERT_FILE", authority)
		env.Setenv("NODE_EXTRA_CA_CERTS", authority)
		return nil
	})
}

func runScripts(t *testing.T) {
	authority := serveWorld(t)
	harness.Run(t, harness.Verbs{"listen": listen}, func(env *testscript.Env) error {
		env.Setenv("UV", harness.Tool(t, "uv"))
		env.Setenv("SSL_CERT_FILE", authority)
		env.Setenv("INDEX", registry.Serve(env))
		for _, tool := range []string{"node", "npm"} {
			path, err := exec.LookPath(tool)
			if err = errors.Join(err, os.Symlink(path, filepath.Join(env.WorkDir, ".bin", tool))); err != nil {
				return fmt.Errorf("the tests install npm packages: %w", err)
			}
		}
		return errors.Join(os.WriteFile(filepath.Join(env.WorkDir, "seat.sh"), []byte(seatScript), 0o644),
			os.WriteFile(filepath.Join(env.WorkDir, ".bin", "inside"), []byte(insideScript), 0o755))
	})
}

// seatScript is a seat that builds or approves each ticket, and runs any other message as a command.
const seatScript = `
if [ -z "$GITRIG_TICKET" ]; then
	result=$GITRIG_HOME/$GITRIG_RIG/agents/$GITRIG_SEAT/result
	sh -c "$(cat)" >"$result" 2>&1
	echo $? >"$result.code"
elif [ "$GITRIG_SEAT" = review-a ]; then
	gitrig ticket approve "$GITRIG_TICKET"
else
	echo done >"$GITRIG_TICKET" && git add -A && git commit -qm "Do $GITRIG_TICKET" && gitrig ticket submit "$GITRIG_TICKET"
fi`

// insideScript is the program "inside SEAT COMMAND", which has such a seat run a command and passes on the result.
const insideScript = `#!/bin/sh
result=$GITRIG_HOME/dev/agents/$1/result
rm -f "$result" "$result.code"
timeout 120 gitrig send --wait "$1" "$2" >&2 || { gitrig status >&2; echo "the seat did not run it" >&2; kill -9 $$; }
cat "$result"
exit "$(cat "$result.code")"`

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, argv ...string) {
	t.Helper()
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", argv, err, out)
	}
}
