// Package confine puts a seat, and whatever else runs the seat's code, into the sandbox that its environment describes.
package confine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/environment"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/sandbox"
)

// Cell is one seat's confinement. A nil Cell confines nothing.
type Cell struct {
	home home.Rig
	rig  *rig.Rig
	seat rig.Seat // it has no name when an environment is tried by hand
	env  environment.Environment
	// fixed is set when env is not LIVE's.
	fixed bool
}

// For returns a seat's cell, which is nil if the seat has no environment or runs on its provider's machines.
// An environment that is assigned but missing, invalid or a draft is an error, and the seat must not start.
func For(h home.Rig, r *rig.Rig, seat rig.Seat) (*Cell, error) {
	if seat.Environment == "" {
		return nil, nil
	}
	env, err := environment.ForSeat(r, seat)
	if err != nil {
		return nil, fmt.Errorf("seat %s cannot have its environment: %w", seat.Name, err)
	}
	if seat.Provider == rig.Managed {
		return nil, nil
	}
	return &Cell{home: h, rig: r, seat: seat, env: env}, nil
}

// ForSalvage is For for saving the work in a clone, which must go on when the seat's environment is gone or faulty.
// The cell then has no packages and no network.
func ForSalvage(h home.Rig, r *rig.Rig, seat rig.Seat) *Cell {
	cell, err := For(h, r, seat)
	if err != nil {
		return &Cell{home: h, rig: r, seat: seat, env: environment.Closed(seat.OwnedBy()), fixed: true}
	}
	return cell
}

// HostedEnvironment returns where the sessions of the managed seat that this process runs in are to run, as LIVE has it now.
func HostedEnvironment() (any, error) {
	live, err := rig.Load(os.Getenv("GITRIG_LIVE"))
	if err != nil {
		return nil, err
	}
	seat, err := live.Seat(os.Getenv("GITRIG_SEAT"))
	if err != nil {
		return nil, err
	}
	return environment.ManagedFor(live, seat, os.Getenv(environment.EgressVariable))
}

// Admits reports whether the seat may work on a project.
func (c *Cell) Admits(project string) bool { return c == nil || c.env.AvailableIn(project) }

// Fingerprint changes when a running seat must be launched again to be in its environment. Hosts are not part of
// it, as they apply at once.
func (c *Cell) Fingerprint() string {
	if c == nil {
		return ""
	}
	return digest(c.env.Path(), c.env.PipPackages, c.env.NpmPackages, c.env.AllowedLocal, fmt.Sprint(c.env.AllowPackageManagers), c.rig.Sandbox.Read)
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Prepare proves that this machine can enforce the environment, and installs the packages that are not yet cached.
func (c *Cell) Prepare(ctx context.Context, progress io.Writer) error {
	if c == nil {
		return nil
	}
	// A pass is remembered, as each launch fails closed by itself in any case.
	proof, installation := c.home.Work("sandbox-proven-"+digest(c.env.AllowedLocal)), sandbox.Installation()
	if proven, _ := os.ReadFile(proof); string(proven) != installation {
		if err := sandbox.SelfTest(ctx, c.env.AllowedLocal...); err != nil {
			return err
		}
		if err := files.Write(proof, []byte(installation), 0o600); err != nil {
			return err
		}
	}
	return c.InstallPackages(ctx, progress)
}

// WrapSeat rewrites the command of a seat's pane to run in the cell, with its door and the user's login.
// cmd.Env must be all that the seat is to get, and Prepare must have succeeded.
func (c *Cell) WrapSeat(cmd *exec.Cmd) error {
	if c == nil {
		return nil
	}
	door, err := home.Socket(c.home.Door(c.seat.Name))
	if err != nil {
		return err
	}
	o := c.order(cmd.Dir)
	c.giveOwnDirectories(o)
	o.Policy.Sockets = []string{door}
	o.Policy.Read = append(o.Policy.Read, c.home.State(), c.home.Logs(), filepath.Join(c.home.Dir, "rig.json"))
	o.Set["GITRIG_DOOR"] = door
	if cmd.Env == nil {
		cmd.Env = c.listed(nil)
	}
	o.Agent = c.seat.Provider
	// What does not exist at the launch would stay out of sight.
	if err := os.MkdirAll(c.home.Logs(), 0o700); err != nil {
		return err
	}
	return c.wrap(cmd, o)
}

// Wrap rewrites a command that runs the seat's code outside its pane: a gate, a suite, set-up, or git in its clone.
// It can write cmd.Dir, and has no door, no login and no model. It gets the variables that the caller added to
// this process's own, and of those only the ones that the seat has too.
func (c *Cell) Wrap(cmd *exec.Cmd) error {
	if c == nil {
		return nil
	}
	if !filepath.IsAbs(cmd.Dir) {
		return fmt.Errorf("a confined command needs an absolute directory, not %q", cmd.Dir)
	}
	o := c.order(cmd.Dir)
	if sandbox.Below(c.home.SeatDir(c.seat.Name), cmd.Dir) || sandbox.Below(c.home.AgentDir(c.seat.Name), cmd.Dir) {
		// The seat can put a link where its clone was, so only the directory around it is ever mounted.
		c.giveOwnDirectories(o)
	} else {
		// A cache that the seat could write would let it plant a passed test.
		cache := c.home.Work("caches", c.seat.Name)
		o.Policy.Write = []string{cmd.Dir, cache}
		o.Cache = cache
	}
	cmd.Env = c.listed(cmd.Env)
	return c.wrap(cmd, o)
}

// Try runs a command on this process's own streams, in an environment that need not be published or installed, and
// returns its exit code. It can read the working directory, and write it if asked. Each blocked host is named on stderr.
func Try(ctx context.Context, h home.Rig, r *rig.Rig, env environment.Environment, argv []string, write bool, stderr io.Writer) (int, error) {
	c := &Cell{home: h, rig: r, env: env, fixed: true}
	dir, err := os.Getwd()
	if err == nil {
		err = c.InstallPackages(ctx, stderr)
	}
	if err != nil {
		return 0, err
	}
	o := c.order(dir)
	o.Cache = h.Work("caches", rig.Operator)
	o.Policy.Write = []string{o.Cache}
	if err := os.MkdirAll(o.Cache, 0o700); err != nil {
		return 0, err
	}
	switch {
	case home.Within(filepath.Dir(h.Dir), dir):
		o.Policy.Dir = "/tmp"
	case write && !home.Within(dir, os.Getenv("HOME")):
		o.Policy.Write = append(o.Policy.Write, dir)
	default:
		o.Policy.Read = append(o.Policy.Read, dir)
	}
	return o.supervise(argv, c.listed(nil), stderr)
}

func hiddenPath(h home.Rig) string { return h.Private("hidden.json") }

// Hide keeps further directories from every sandbox of a home.
func Hide(h home.Rig, dirs ...string) error { return files.WriteJSON(hiddenPath(h), dirs) }

// order returns what every command of the cell gets.
func (c *Cell) order(dir string) *order {
	registries := userRegistries(os.Environ())
	hidden, _ := files.ReadJSON[[]string](hiddenPath(c.home))
	o := &order{
		Rig: c.home, Seat: c.seat.Name, Owner: c.env.Owner, Slug: c.env.Slug,
		Reach: reach{Registries: registries.hosts()}, Set: registries.variables(false),
		Policy: sandbox.Policy{
			Dir:  dir,
			Hide: append(hidden, filepath.Dir(c.home.Dir)),
			Read: slices.Concat(c.rig.Sandbox.Read, registries.files()),
		},
	}
	maps.DeleteFunc(o.Set, func(name, _ string) bool { _, own := c.seat.Env[name]; return own })
	if c.fixed {
		o.Fixed = &c.env
	}
	if c.seat.Name != "" {
		o.Policy.Read = slices.Concat(o.Policy.Read, c.namedFiles(), []string{c.home.Installs(), c.home.Mirrors(), c.home.Bin(), c.home.Binary()})
		o.Policy.Links = []string{c.home.Live()}
		if dev, err := c.home.Dev(); err == nil {
			o.Policy.Hide = append(o.Policy.Hide, dev)
		}
	}
	for _, list := range c.packageLists() {
		list.offer(o)
	}
	return o
}

func (c *Cell) giveOwnDirectories(o *order) {
	o.Policy.Write = []string{c.home.SeatDir(c.seat.Name), c.home.AgentDir(c.seat.Name)}
	o.Cache = filepath.Join(c.home.AgentDir(c.seat.Name), "cache")
}

// namedFiles returns the scripts that the operator's own commands name by their absolute paths.
func (c *Cell) namedFiles() []string {
	lines := slices.Clone(c.seat.Command)
	for _, project := range c.rig.Projects {
		lines = slices.AppendSeq(append(lines, project.Gate, project.Setup), maps.Values(project.Suites))
	}
	var named []string
	for _, line := range lines {
		words, _ := shellquote.Split(line)
		for _, word := range append(words, line) {
			if word = strings.TrimRight(word, ";"); filepath.IsAbs(word) && isScript(word) && !home.Within(filepath.Dir(c.home.Dir), word) && !sandbox.Below(c.home.Dir, word) {
				named = append(named, word)
			}
		}
	}
	slices.Sort(named)
	return slices.Compact(named)
}

// isScript tells a program from a key or other data that a command may also name.
func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() &&
		(info.Mode()&0o111 != 0 || slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jar", ".mk"}, filepath.Ext(path)))
}

// wrap makes cmd run the supervisor, which builds the sandbox and runs the old command in it.
func (c *Cell) wrap(cmd *exec.Cmd, o *order) error {
	self, err := os.Executable()
	for _, dir := range o.Policy.Write {
		if dir != cmd.Dir {
			err = errors.Join(err, os.MkdirAll(dir, 0o700))
		}
	}
	encoded, encodeErr := json.Marshal(o)
	if err = errors.Join(err, encodeErr); err != nil {
		return err
	}
	// A program that was not found out here may be one of the environment's packages.
	cmd.Args = slices.Concat([]string{self, SuperviseCommand, string(encoded), cmd.Path}, cmd.Args[1:])
	cmd.Path, cmd.Err = self, nil
	return nil
}
