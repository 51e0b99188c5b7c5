package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gitrig/pkg/clock"
	"gitrig/pkg/environment"
	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/claude"
	"gitrig/pkg/provider/codex"
	"gitrig/pkg/rig"
	"gitrig/pkg/sandbox"
)

// SuperviseCommand is the first argument of a wrapped command. Main passes the rest to Supervise.
const SuperviseCommand = "sandbox-run"

// order is what a supervisor is told. It is one of its arguments, so it holds no secret.
type order struct {
	Rig   home.Rig `json:"rig"`
	Seat  string   `json:"seat,omitempty"`
	Owner string   `json:"owner"`
	Slug  string   `json:"slug"`
	// Agent is set for a seat's pane, which alone gets the login and the model.
	Agent rig.Provider `json:"agent,omitempty"`
	// Fixed is the environment of a command run for the operator. A seat's is read from LIVE, and follows it.
	Fixed  *environment.Environment `json:"fixed,omitempty"`
	Policy sandbox.Policy           `json:"policy"`
	Reach  reach                    `json:"reach"`
	Set    map[string]string        `json:"set,omitempty"`  // variables for the inside
	Path   []string                 `json:"path,omitempty"` // the packages' programs
	// Cache is where build tools keep their caches, since HOME inside is in memory and is lost.
	Cache string `json:"cache,omitempty"`

	unasked []string // the first try of each of these is the agent's own, and no news for the operator
}

// admitAgent adds what the seat's agent needs of the user's. The supervisor has the agent's variables, which say where that is.
func (o *order) admitAgent() error {
	find, known := map[rig.Provider]func() (provider.Confined, error){rig.Claude: claude.Confined, rig.Codex: codex.Confined}[o.Agent]
	if !known {
		return nil
	}
	needs, err := find()
	if slices.ContainsFunc(o.Policy.Write, func(dir string) bool { return sandbox.Below(dir, needs.Login) }) {
		return fmt.Errorf("the login %s is in the seat's own directory, where it could be swapped for any file of yours: keep it elsewhere", needs.Login)
	}
	o.Reach.Model, o.unasked, o.Policy.Withheld = endpoints(needs.Endpoints...), endpoints(needs.Unasked...), needs.NotLogin
	o.Policy.Shared, o.Policy.Planted, o.Policy.Read = []string{needs.Login}, needs.Files, append(o.Policy.Read, needs.Read...)
	return err
}

// Supervise runs a wrapped command in its sandbox, and serves its network until it exits. It returns the exit code.
func Supervise(args []string, stderr io.Writer) (int, error) {
	var o order
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &o) != nil {
		return 0, errors.New(SuperviseCommand + " is only for gitrig to run: try a command with `gitrig env run SLUG -- CMD`")
	}
	code, err := o.supervise(args[1:], os.Environ(), stderr)
	// The rig takes any status of git's as its answer, or as damage to the clone. A git that was killed, or that
	// got no sandbox, must therefore have none.
	if isGit(args[1]) && (err != nil || code > lastGitStatus) {
		if err != nil {
			_, _ = fmt.Fprintln(stderr, err)
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return code, err
}

// lastGitStatus is the highest that git exits with. Above it are the signals, as a sandbox reports them.
const lastGitStatus = 129

func isGit(program string) bool { return filepath.Base(program) == "git" }

func (o *order) supervise(argv, env []string, stderr io.Writer) (int, error) {
	if err := o.admitAgent(); err != nil {
		return 0, err
	}
	rules, err := newRules(o)
	if err != nil {
		return 0, fmt.Errorf("seat %s cannot have its environment: %w", o.Seat, err)
	}
	blocked := &blockLog{order: o, rules: rules, stderr: stderr}

	p, path := o.Policy, os.Getenv("PATH")
	p.Network = sandbox.Network{Access: rules.access, Local: rules.local(), Blocked: blocked.record}
	// The rig runs git often, and the watch costs a process.
	p.Network.WatchLoopback = !isGit(argv[0])
	p.Read = slices.Concat(p.Read, []string{os.Getenv(clock.ShiftVariable)}, toolchainDirs(),
		sandbox.Tools(path, os.Getenv("HOME"), append([]string{filepath.Dir(o.Rig.Dir)}, p.Write...)))
	p.Env = slices.Concat(env, cacheVariables(o.Cache), largeFileVariables(env))
	for name, value := range o.Set {
		p.Env = append(p.Env, name+"="+value)
	}
	// gitrig itself stays first.
	dirs := filepath.SplitList(path)
	p.Env = append(p.Env, "PWD="+p.Dir, "PATH="+strings.Join(slices.Insert(dirs, slices.Index(dirs, o.Rig.Bin())+1, o.Path...), ":"))
	return sandbox.Run(p, argv)
}
