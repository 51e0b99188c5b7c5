package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Program names what enforces a sandbox on this system.
const Program = "bubblewrap"

const remedy = "install the bubblewrap package and allow it user namespaces (AppArmor on Ubuntu, seccomp in a container); " +
	"inside another sandbox that forbids them, run gitrig outside it"

// The descriptors that bubblewrap inherits.
const (
	channelFD = 3 // to the step that enters the sandbox
	filterFD  = 4
)

// start leaves nothing running once the command has exited.
func start(p Policy, argv []string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	locals, err := localListeners(p.Network.Local)
	if err != nil {
		return 0, err
	}
	args, err := bubblewrapCommand(p, self, locals)
	if err != nil {
		return 0, err
	}
	filter, err := syscallFilter()
	if err != nil {
		return 0, err
	}
	defer filter.Close()
	outer, inner, err := newChannel()
	if err != nil {
		return 0, err
	}
	defer outer.Close()

	// The environment goes in by the channel, so that none of it can steer bubblewrap.
	cmd := &exec.Cmd{Path: args[0], Args: args, Env: []string{}, Dir: "/", Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		ExtraFiles: []*os.File{inner, filter}, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}}
	// The sandbox dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// bubblewrap inherits the ignoring, or a signal to the process group would end it before the command could tidy up.
	signal.Ignore(stopSignals()...)
	err = cmd.Start()
	signals, release := catchStopSignals()
	defer release()
	if err = errors.Join(err, inner.Close()); err != nil {
		return 0, fmt.Errorf("starting bubblewrap: %w; %s", err, remedy)
	}
	command, finish, err := connect(outer, p, argv, locals)
	if err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return 0, err
	}
	go forward(signals, command)
	code, err := exitCode(cmd.Wait())
	return code, errors.Join(err, finish())
}

// trustedProgram finds a program that is to run outside the sandbox.
func trustedProgram(p Policy, name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil && slices.ContainsFunc(p.Write, func(dir string) bool { return Below(dir, path) }) {
		err = fmt.Errorf("%s is where the confined command can write: remove it, and take its directory off PATH", path)
	}
	return path, err
}

func bubblewrapCommand(p Policy, self string, locals []localListener) ([]string, error) {
	bwrap, err := trustedProgram(p, "bwrap")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("a sandbox needs bubblewrap, and bwrap is not on PATH: %s", remedy)
	} else if err != nil {
		return nil, err
	}
	args := []string{bwrap, "--unshare-net"}
	if addresses := needingPrivilege(locals); len(addresses) > 0 {
		// Only the owner of a network namespace can set it up, so that gets a short-lived outer sandbox.
		args = []string{bwrap, "--unshare-user", "--unshare-net", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--die-with-parent",
			"--dev-bind", "/", "/", self, StepCommand, "network", strings.Join(addresses, ","),
			bwrap, "--uid", strconv.Itoa(os.Getuid()), "--gid", strconv.Itoa(os.Getgid())}
	}
	args = append(args, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--cap-drop", "ALL", "--die-with-parent", "--seccomp", strconv.Itoa(filterFD))
	args = append(args, linuxView(p, self).mounts()...)
	return append(args, "--chdir", "/", self, StepCommand, "enter"), nil
}

func linuxView(p Policy, self string) *view {
	v := newView(p, []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys",
		"/snap", "/nix/store", "/gnu/store", "/run/current-system", self})
	v.add(scratch, "/tmp", "/var/tmp", "/run", Getenv(p.Env, "HOME"))
	for _, file := range slices.AppendSeq(slices.Clone(p.Shared), maps.Keys(p.Planted)) {
		v.add(scratch, filepath.Dir(file))
	}
	v.add(hidden, "/etc/ssh")
	if os.Geteuid() == 0 {
		v.add(hidden, rootsSecrets()...)
	}
	// A read-only mount does not stop a connection to a socket in it.
	for _, socket := range boundSockets() {
		if resolved, err := filepath.EvalSymlinks(socket); err == nil && v.around(resolved) == readable {
			v.add(hidden, resolved)
		}
	}
	return v
}

// rootsSecrets lists what the system keeps from ordinary users, which root would still own inside.
func rootsSecrets() []string {
	var secrets []string
	for _, dir := range []string{"/etc", "/etc/ssl"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 && info.Size() > 0 {
				secrets = append(secrets, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return secrets
}

func boundSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	sockets := map[string]bool{}
	for row := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(row, "\n"), " /"); ok {
			sockets["/"+path] = true
		}
	}
	return slices.Collect(maps.Keys(sockets))
}

// mounts returns the arguments by which bubblewrap builds the view on an empty root.
func (v *view) mounts() []string {
	args, sealed := []string{"--proc", "/proc", "--dev", "/dev"}, []string{"--remount-ro", "/"}
	for _, path := range v.ordered() {
		switch v.paths[path] {
		case readable, socketDir:
			args = append(args, "--ro-bind", path, path)
		case writable:
			args = append(args, "--bind", path, path)
		case scratch:
			args = append(args, "--tmpfs", path)
		case hidden:
			if unix.Access(path+"/", unix.F_OK) != nil {
				args = append(args, "--ro-bind", os.DevNull, path)
			} else {
				args, sealed = append(args, "--tmpfs", path), append(sealed, "--remount-ro", path)
			}
		}
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if v.around(link).showsHost() || isKernels(link) {
			continue
		}
		// A program may insist that the link's directory is private, as it is outside.
		if dir, err := os.Stat(filepath.Dir(link)); err == nil && dir.Mode().Perm() == 0o700 {
			args = append(args, "--perms", "0700", "--dir", filepath.Dir(link))
		}
		args = append(args, "--symlink", v.links[link], link)
	}
	return append(args, sealed...)
}
