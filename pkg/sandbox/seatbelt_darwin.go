package sandbox

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
)

// Program names what enforces a sandbox on this system.
const Program = "sandbox-exec"

const remedy = "run gitrig outside any other sandbox, or run the rig on Linux"

func platformStep(args []string) (int, error) { return unknownStep(args) }

func start(p Policy, argv []string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	temp, err := os.MkdirTemp("/tmp", "gitrig-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(temp)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	// Every process on the machine shares loopback.
	login := url.UserPassword("gitrig", rand.Text())
	go newProxy(p.Network, login).serve(listener)

	p.Read, p.Write = append(p.Read, self), append(p.Write, temp)
	cmd := exec.Command("/usr/bin/sandbox-exec", append(seatbeltArguments(p, listener.Addr().String()), argv...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Dir, os.Stdin, os.Stdout, os.Stderr
	cmd.Env = withProxy(p.Env, &url.URL{Scheme: "http", User: login, Host: listener.Addr().String()}, temp, p.ProxyAll)
	signals, release := catchStopSignals()
	defer release()
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("starting sandbox-exec: %w; %s", err, remedy)
	}
	go forward(signals, cmd.Process)
	return exitCode(cmd.Wait())
}
