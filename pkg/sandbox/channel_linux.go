package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A sandbox has an empty network and scratch directories that nothing outside can name. So its first process opens
// the listeners and those directories, hands their descriptors out over a channel, and then becomes the command.
// No relay process and no socket file remain.

// entry tells the first process inside what to open and what to run.
type entry struct {
	Outside  map[string]string // the namespaces that it must not be in
	Listen   []string          // the proxy's listener comes after these
	Open     []string
	Plant    map[string][]byte
	ProxyAll bool
	// Dir, Argv and Env need not be UTF-8. The lists are joined by NUL.
	Dir, Argv, Env []byte
}

// notRunnable is the status that a shell gives a command that it cannot find.
const notRunnable = 127

func platformStep(args []string) (int, error) {
	switch {
	case len(args) == 1 && args[0] == "enter":
		return notRunnable, enter()
	case len(args) == 1 && args[0] == "tap":
		return 0, handOutTap()
	case len(args) > 2 && args[0] == "network":
		return 0, setUpNetwork(strings.Split(args[1], ","), args[2:])
	}
	return unknownStep(args)
}

func newChannel() (outer, inner *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	// The kernel then names the sender by the process id that it has out here.
	err = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	return os.NewFile(uintptr(pair[0]), "channel"), os.NewFile(uintptr(pair[1]), "channel"), err
}

// connect is the outer end. It returns the command's process, and what to call once that has exited.
func connect(channel *os.File, p Policy, argv []string, locals []localListener) (command *os.Process, finish func() error, err error) {
	e := entry{Outside: namespaces(), Plant: p.Planted, ProxyAll: p.ProxyAll, Dir: []byte(p.Dir), Argv: []byte(strings.Join(argv, "\x00")), Env: []byte(strings.Join(p.Env, "\x00"))}
	for _, local := range locals {
		e.Listen = append(e.Listen, local.address.String())
	}
	for _, file := range p.Shared {
		e.Open = append(e.Open, filepath.Dir(file))
	}
	// An error here shows as a missing answer below.
	message, _ := json.Marshal(e)
	_, _ = channel.Write(message)
	pid, handed, err := receive(channel, len(e.Listen)+1+len(e.Open))
	if err != nil {
		return nil, nil, err
	}
	var closers []func() error
	finish = func() (err error) {
		for _, closer := range closers {
			err = errors.Join(err, closer())
		}
		return err
	}
	proxy := newProxy(p.Network, nil)
	for i, file := range handed[:len(locals)+1] {
		listener, err := net.FileListener(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, nil, err
		}
		if closers = append(closers, listener.Close); i < len(locals) {
			go proxy.serveLocal(listener, locals[i].target)
		} else {
			go proxy.serve(listener)
		}
	}
	for i, dir := range handed[len(locals)+1:] {
		stop, err := share(p.Shared[i], fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), p.Withheld)
		if err != nil {
			return nil, nil, fmt.Errorf("sharing %s with the sandbox: %w", p.Shared[i], err)
		}
		closers = append(closers, stop, dir.Close)
	}
	if p.Network.WatchLoopback {
		// A machine that does not allow this loses only the reports.
		if stop, err := watchLoopback(p, pid); err == nil {
			closers = append(closers, stop)
		}
	}
	if command, err = os.FindProcess(pid); err == nil {
		_, err = channel.Write([]byte{0})
	}
	return command, finish, err
}

func receive(channel *os.File, count int) (pid int, handed []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*count)+unix.CmsgSpace(unix.SizeofUcred))
	size := 0
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, size, _, _, err = unix.Recvmsg(int(channel.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	}
	messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)])
	for _, message := range messages {
		if sender, err := unix.ParseUnixCredentials(&message); err == nil {
			pid = int(sender.Pid)
		}
		descriptors, _ := unix.ParseUnixRights(&message)
		for _, fd := range descriptors {
			handed = append(handed, os.NewFile(uintptr(fd), "handed out"))
		}
	}
	if pid == 0 || len(handed) != count {
		return 0, nil, fmt.Errorf("no sandbox could be made, so nothing was run: %s", remedy)
	}
	return pid, handed, nil
}

// enter is the inner end. It returns only if the command could not be run.
func enter() error {
	// Catching the signals that bubblewrap ignores gives the command their default actions.
	signal.Notify(make(chan os.Signal, 1), stopSignals()...)
	channel := os.NewFile(channelFD, "channel")
	var e entry
	if err := json.NewDecoder(channel).Decode(&e); err != nil {
		return err
	}
	for kind, namespace := range namespaces() {
		if namespace == e.Outside[kind] {
			return fmt.Errorf("bwrap gave the sandbox no %s namespace of its own", kind)
		}
	}
	for path, data := range e.Plant {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	var descriptors []int
	var proxy string
	for _, address := range append(e.Listen, "127.0.0.1:0") {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer file.Close()
		descriptors, proxy = append(descriptors, int(file.Fd())), listener.Addr().String()
	}
	for _, dir := range e.Open {
		fd, err := unix.Open(dir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("opening %s: %w", dir, err)
		}
		descriptors = append(descriptors, fd)
	}
	if err := unix.Sendmsg(channelFD, []byte{0}, unix.UnixRights(descriptors...), nil, 0); err != nil {
		return err
	}
	if _, err := channel.Read(make([]byte, 1)); err != nil {
		return err
	}
	env := withProxy(strings.Split(string(e.Env), "\x00"), &url.URL{Scheme: "http", Host: proxy}, "/tmp", e.ProxyAll)
	return become(string(e.Dir), strings.Split(string(e.Argv), "\x00"), env)
}

func namespaces() map[string]string {
	current := map[string]string{}
	for _, kind := range []string{"net", "mnt", "pid"} {
		current[kind], _ = os.Readlink("/proc/self/ns/" + kind)
	}
	return current
}

// become replaces this process with the command, which inherits no descriptor but its standard streams.
func become(dir string, argv, env []string) error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	if err := errors.Join(os.Chdir(dir), os.Setenv("PATH", Getenv(env, "PATH"))); err != nil {
		return err
	}
	program, err := exec.LookPath(argv[0])
	if err == nil {
		err = syscall.Exec(program, argv, env)
	}
	return fmt.Errorf("%s cannot be run in the sandbox (%w): put it on PATH, or list its directory under sandbox.read in gitrig.yaml", argv[0], err)
}
