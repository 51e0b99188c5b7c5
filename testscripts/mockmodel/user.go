package mockmodel

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
	"gitrig/testscripts/harness"
)

const isolatedVariable = "GITRIG_TEST_ISOLATED"

// isolate brings loopback up. Claude Code names its sockets by process id, which other namespaces use too.
// The shell stays as the namespace's first process, to reap orphans.
const isolate = `ip link set lo up && mkdir -p -m 700 /tmp/cc-socks && mount -t tmpfs -o mode=700 tmpfs /tmp/cc-socks && "$@"; exit $?`

// Isolated runs a top-level test again in network and process namespaces of its own, where it reaches nothing but its own
// loopback and can leave nothing running. It returns true in that second run. A test begins with
//
//	if !mockmodel.Isolated(t) {
//		return
//	}
func Isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		return true
	}
	args := []string{"--net", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if os.Getuid() != 0 {
		args = append(args, "--map-root-user")
	}
	run := "^" + t.Name() + "$"
	for _, arg := range os.Args {
		if _, subtests, ok := strings.Cut(arg, "/"); ok && strings.HasPrefix(arg, "-test.run=") {
			run = "^" + t.Name() + "$/" + subtests
		}
	}
	args = append(args, "sh", "-c", isolate, "sh", os.Args[0], "-test.run="+run, fmt.Sprint("-test.v=", testing.Verbose()))
	if deadline, ok := t.Deadline(); ok {
		args = append(args, fmt.Sprint("-test.timeout=", time.Until(deadline)*9/10))
	}
	cmd := exec.CommandContext(t.Context(), "unshare", args...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "GITRIG_TEST_BINARY="+harness.Binary(t), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatalf("in its own namespaces: %v", err)
	}
	return false
}

// The made-up credentials that [Model.Install] gives the user.
const (
	ClaudeToken = "made-up-claude-token"
	CodexKey    = "made-up-codex-key"
)

// Install makes the user of harness.Environ(t, dir) one who has both agents, is logged in, and has pointed them at this model.
func (m *Model) Install(t testing.TB, dir string) {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("the real agents run only inside mockmodel.Isolated")
	}
	node, err := exec.LookPath("node")
	for name, path := range map[string]string{Claude: harness.Tool(t, Claude), Codex: harness.Tool(t, Codex), "node": node} {
		err = errors.Join(err, os.Symlink(path, filepath.Join(dir, ".bin", name)))
	}
	for name, content := range map[string]string{
		".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "http://` + m.Addr + `"}}`,
		".claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "` + ClaudeToken + `", "expiresAt": 4102444800000,
			"scopes": ["user:inference"], "subscriptionType": "max"}}`,
		".codex/config.toml": m.codexConfig(),
		".codex/auth.json":   `{"auth_mode": "apikey", "OPENAI_API_KEY": "` + CodexKey + `"}`,
	} {
		err = errors.Join(err, files.Write(filepath.Join(dir, "home", name), []byte(content+"\n"), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
}

type modelKey struct{}

// Setup is for harness.Run. It gives each script a model of its own at $MODEL_ADDR and installs the agents.
func Setup(t *testing.T) func(*testscript.Env) error {
	return func(env *testscript.Env) error {
		m := Start(t)
		m.Install(t, env.WorkDir)
		env.Setenv("MODEL_ADDR", m.Addr)
		env.Values[modelKey{}] = m
		return nil
	}
}

// Verb is a script's `model` command:
//
//	model on PATTERN COMMAND       see Model.On
//	model fail AGENT FAILURE       see Model.Fail
//	model log                      print each request's prompts and tool results, one quoted line each
//	model await PATTERN            wait until that log matches
func Verb(ts *testscript.TestScript, negated bool, args []string) {
	m := ts.Value(modelKey{}).(*Model)
	pattern := func() *regexp.Regexp {
		compiled, err := regexp.Compile("(?m)" + args[1])
		ts.Check(err)
		return compiled
	}
	switch {
	case negated || len(args) == 0:
		ts.Fatalf("usage: model on|fail|log|await ...")
	case args[0] == "on" && len(args) == 3:
		m.On(pattern(), args[2])
	case args[0] == "fail" && len(args) == 3:
		m.Fail(args[1], args[2])
	case args[0] == "log" && len(args) == 1:
		_, _ = fmt.Fprint(ts.Stdout(), m.log())
	case args[0] == "await" && len(args) == 2:
		if want := pattern(); !Eventually(func() bool { return want.MatchString(m.log()) }) {
			ts.Fatalf("the model never saw %q:\n%s", args[1], m.log())
		}
	default:
		ts.Fatalf("usage: model on PATTERN COMMAND | fail AGENT FAILURE | log | await PATTERN")
	}
}

func (m *Model) log() string {
	var out strings.Builder
	for _, request := range m.Requests() {
		fmt.Fprintf(&out, "%s request\n", request.Agent)
		for _, prompt := range request.Prompts {
			if _, message, ok := strings.Cut(prompt, "[gitrig message"); ok {
				fmt.Fprintf(&out, "%s prompt %q\n", request.Agent, "[gitrig message"+message)
			}
		}
		for _, result := range request.Results {
			fmt.Fprintf(&out, "%s result %q\n", request.Agent, result)
		}
	}
	return out.String()
}

// Eventually reports whether a condition comes true within harness.Patience.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(harness.Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
