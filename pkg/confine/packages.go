package confine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/text"
)

// installTimeout bounds the install of one list.
const installTimeout = 20 * time.Minute

// packageList is the packages of one manager. Every environment with the same list shares its directory.
type packageList struct {
	manager string // "pip" or "npm"
	specs   []string
	dir     string // the installer can write this, so all that is trusted about it is kept beside it
}

func (c *Cell) packageLists() []packageList {
	lists := []packageList{{manager: "pip", specs: c.env.PipPackages}, {manager: "npm", specs: c.env.NpmPackages}}
	for i, list := range lists {
		lists[i].dir = c.home.Work("packages", list.manager+"-"+digest(slices.Sorted(slices.Values(list.specs))))
	}
	return slices.DeleteFunc(lists, func(list packageList) bool { return len(list.specs) == 0 })
}

func (l packageList) prefix(parts ...string) string {
	return filepath.Join(l.dir, "prefix", filepath.Join(parts...))
}

func (l packageList) doneFile() string { return l.dir + ".done" }

func (l packageList) installed() bool {
	// A Python environment stops working when the interpreter that it links to is removed.
	_, err := os.Stat(l.prefix(map[string]string{"pip": "bin/python", "npm": "lib"}[l.manager]))
	return err == nil && files.Exists(l.doneFile())
}

// offer lets a command use the packages, and not change them.
func (l packageList) offer(o *order) {
	o.Policy.Read, o.Path = append(o.Policy.Read, l.dir), append(o.Path, l.prefix("bin"))
	if l.manager == "npm" {
		o.Set["NODE_PATH"] = l.prefix("lib", "node_modules")
	}
}

// steps returns the commands that install the list. Each spec is one argument, after the last option.
func (l packageList) steps(r registries) ([][]string, error) {
	has := func(program string) bool { _, err := exec.LookPath(program); return err == nil }
	install := func(argv ...string) []string { return slices.Concat(argv, []string{"--"}, l.specs) }
	python := l.prefix("bin", "python")
	switch {
	case l.manager == "npm" && has("npm"):
		return [][]string{install("npm", "install", "--global", "--prefix", l.prefix(), "--no-audit", "--no-fund", "--no-update-notifier", "--no-progress")}, nil
	case l.manager == "npm":
		return nil, errors.New("npm is not on PATH: install Node.js")
	case !has("python3"):
		return nil, errors.New("python3 is not on PATH: install it, with its venv module or with uv")
	case has("uv"):
		uv := []string{"uv", "pip", "install", "--no-config", "--no-cache", "--no-progress", "--python", python}
		if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(r["PIP_NO_INDEX"])) {
			uv = append(uv, "--no-index")
		}
		return [][]string{{"uv", "venv", "--quiet", "--no-config", "--no-project", "--no-python-downloads", "--python", "python3", l.prefix()}, install(uv...)}, nil
	}
	return [][]string{
		{"python3", "-m", "venv", l.prefix()},
		install(python, "-m", "pip", "install", "--no-input", "--no-cache-dir", "--disable-pip-version-check", "--progress-bar", "off", "--retries", "1"),
	}, nil
}

// InstallPackages installs each of the environment's lists that is not yet cached. An installer runs the packages'
// own code, so it is confined too, under the environment's network rules.
func (c *Cell) InstallPackages(ctx context.Context, progress io.Writer) error {
	if c == nil {
		return nil
	}
	for _, list := range c.packageLists() {
		if list.installed() {
			continue
		}
		if err := c.install(ctx, list, progress); err != nil {
			return fmt.Errorf("the %s packages of environment %s did not install: %w", list.manager, c.env.Slug, err)
		}
	}
	return nil
}

func (c *Cell) install(ctx context.Context, list packageList, progress io.Writer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, installTimeout, fmt.Errorf("it took more than %s", text.Age(installTimeout)))
	defer cancel()
	unlock, err := files.Lock(ctx, list.dir+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if list.installed() {
		return nil
	}
	registries := userRegistries(os.Environ())
	steps, err := list.steps(registries)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(list.doneFile()), os.RemoveAll(list.dir), os.Mkdir(list.dir, 0o700)); err != nil {
		return err
	}
	started := time.Now()
	_, _ = fmt.Fprintf(progress, "installing %s for environment %s: %s\n", text.Count(len(list.specs), list.manager+" package"), c.env.Slug, strings.Join(list.specs, " "))
	for _, argv := range steps {
		if err := c.runInstaller(ctx, list.dir, argv, registries); err != nil {
			return errors.Join(err, context.Cause(ctx), os.RemoveAll(list.dir))
		}
	}
	_, _ = fmt.Fprintf(progress, "installed in %s\n", text.Age(time.Since(started)))
	return files.Write(list.doneFile(), []byte(strings.Join(list.specs, "\n")+"\n"), 0o600)
}

func (c *Cell) runInstaller(ctx context.Context, dir string, argv []string, r registries) error {
	// The result is shared, so the installer gets nothing of one seat's, and none of the other list.
	bare := &Cell{home: c.home, rig: c.rig, env: c.env, fixed: true}
	bare.env.PipPackages, bare.env.NpmPackages = nil, nil
	o := bare.order(dir)
	// Its settings hold passwords, so they go in its variables and not in the order.
	o.Policy.Write, o.Set, o.Cache = []string{dir}, nil, filepath.Join(dir, "cache")
	o.Policy.ProxyAll = true // so that a blocked registry on loopback is named too
	defer os.RemoveAll(o.Cache)

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, bare.listed(nil)
	for name, value := range r.variables(true) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if cert := r["PIP_CERT"]; cert != "" && argv[0] == "uv" {
		cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+cert)
	}
	var output lastOutput
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	if err := bare.wrap(cmd, o); err != nil {
		return err
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s\nmend the list with `gitrig env edit %s`, and try it with `gitrig env run`", filepath.Base(argv[0]), err, output.summary(), c.env.Argument())
	}
	return nil
}

// lastOutput keeps the end of an installer's output.
type lastOutput struct{ kept []byte }

func (o *lastOutput) Write(p []byte) (int, error) {
	const limit = 1 << 20
	if o.kept = append(o.kept, p...); len(o.kept) > 2*limit {
		o.kept = bytes.Clone(o.kept[len(o.kept)-limit:])
	}
	return len(p), nil
}

// summary ends with the blocked hosts, since pip itself says only that it found no version.
func (o *lastOutput) summary() string {
	var said, blocked strings.Builder
	for line := range strings.Lines(string(o.kept)) {
		if strings.HasPrefix(line, blockedPrefix) {
			blocked.WriteString(line)
		} else {
			said.WriteString(line)
		}
	}
	return strings.TrimSpace(text.Tail(said.String(), 30) + "\n" + blocked.String())
}
