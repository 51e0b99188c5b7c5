// Package sandbox runs a command that sees only the files it is given and reaches the network only through a
// filtering proxy. It uses bubblewrap on Linux and sandbox-exec on macOS, and never runs the command without one.
package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// Policy is all that a command gets beyond the system's own programs. Of the paths that hold a file, the
// deepest decides. A path that does not exist is left out. Links in a path are followed outside the sandbox,
// so no part of one may be under a confined command's control.
type Policy struct {
	Dir     string   `json:"dir"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Hide    []string `json:"hide,omitempty"`
	Links   []string `json:"links,omitempty"`   // symbolic links that are shown without what they lead to
	Sockets []string `json:"sockets,omitempty"` // unix sockets, each alone in its directory
	// ProxyAll sends loopback through the proxy too, for a command that runs no server of its own.
	ProxyAll bool `json:"proxy_all,omitempty"`
	// Shared are JSON files that the command and the outside both keep up to date, in directories that stay hidden.
	Shared []string `json:"-"`
	// Withheld says how those keys of a shared file begin that the command may neither read nor change.
	Withheld []string `json:"-"`
	// Planted is what the command finds in place of these files. macOS cannot do that, and shows the files themselves.
	Planted map[string][]byte `json:"-"`
	Env     []string          `json:"-"`
	Network Network           `json:"-"`
}

// Access is what a command may do with one host and port.
type Access int

// The kinds of access.
const (
	Closed  Access = iota
	Public         // it may connect, if the address is a public one
	Granted        // it may connect, to a private or loopback address too
)

// Network is a command's way out.
type Network struct {
	// Access is asked for each connection, and again while it lasts. A name is in lower case, with no final dot.
	Access func(host string, port uint16) Access
	// Local lists the ADDRESS:PORT pairs that answer inside even to a client that ignores the proxy.
	Local   []string
	Blocked func(Block)
	// WatchLoopback has Blocked also hear, on Linux, of tries at a server of this machine's that is not in Local.
	WatchLoopback bool
}

// Block is one refused connection.
type Block struct {
	Host    string `json:"host"`
	Port    uint16 `json:"port"`
	Private bool   `json:"private,omitempty"` // the host was allowed, and its address was not
}

func (b Block) String() string { return hostPort(b.Host, b.Port) }

func hostPort(host string, port uint16) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

// Run runs a command on this process's standard streams, and returns its exit code. It takes over the process's
// signals, so it belongs in a process of its own.
func Run(p Policy, argv []string) (int, error) {
	// bubblewrap fails when it cannot do as it is told. What a profile means can change with each release of macOS.
	if runtime.GOOS == "darwin" {
		if err := check(nil); err != nil {
			return 0, err
		}
	}
	return start(p, argv)
}

// StepCommand is the first argument with which this package runs the program again. Main passes the rest to Step.
const StepCommand = "sandbox-step"

// Step runs one of the package's own steps in a process of its own, and returns its exit code.
func Step(args []string) (int, error) {
	switch {
	case len(args) > 0 && args[0] == "check":
		return 0, check(args[1:])
	case len(args) == 4 && args[0] == "probe":
		return 0, probe(args[1], args[2], args[3])
	}
	return platformStep(args)
}

func unknownStep(args []string) (int, error) {
	return 0, fmt.Errorf("%s has no step %q: it is only for gitrig to run", StepCommand, strings.Join(args, " "))
}

// withProxy points every common client at the proxy, except for the servers that the command itself runs.
func withProxy(env []string, proxy *url.URL, temp string, all bool) []string {
	direct := "localhost,127.0.0.1,::1"
	if all {
		direct = ""
	}
	values := map[string]string{"NODE_USE_ENV_PROXY": "1", "TMPDIR": temp}
	for name, value := range map[string]string{"http_proxy": proxy.String(), "https_proxy": proxy.String(), "all_proxy": proxy.String(), "no_proxy": direct} {
		values[name], values[strings.ToUpper(name)] = value, value
	}
	final := map[string]string{}
	for _, entry := range env {
		if name, value, ok := strings.Cut(entry, "="); ok {
			final[name] = value
		}
	}
	maps.Copy(final, values)
	env = nil
	for _, name := range slices.Sorted(maps.Keys(final)) {
		if !slices.Contains([]string{"TMUX", "TMUX_PANE", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}, name) {
			env = append(env, name+"="+final[name])
		}
	}
	return env
}

// Getenv returns the value that a variable has in a list, where the last entry wins.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// stopSignals are those that the command, and not its sandbox, must be the one to obey.
func stopSignals() []os.Signal {
	return []os.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT}
}

func catchStopSignals() (signals chan os.Signal, release func()) {
	signals = make(chan os.Signal, 4)
	signal.Notify(signals, stopSignals()...)
	return signals, func() { signal.Stop(signals); close(signals) }
}

// forward passes signals on, but for those that a terminal has already sent to the whole process group.
func forward(signals <-chan os.Signal, to *os.Process) {
	for received := range signals {
		if typed := received == syscall.SIGINT || received == syscall.SIGQUIT; !typed || !term.IsTerminal(0) {
			_ = to.Signal(received)
		}
	}
}

// exitCode turns the result of Wait into a status as a shell reports it.
func exitCode(err error) (int, error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
