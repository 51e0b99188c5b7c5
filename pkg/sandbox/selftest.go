package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// SelfTest makes a real sandbox, and proves from inside that it holds. Its error has the remedy.
// The sandbox has local as its Network.Local, since some addresses need more of the machine.
func SelfTest(ctx context.Context, local ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, self, append([]string{StepCommand, "check"}, local...)...).CombinedOutput(); err != nil {
		said := strings.TrimSpace(strings.ReplaceAll(string(out), "gitrig: ", ""))
		what := "an environment"
		if len(local) > 0 {
			what += " that allows " + strings.Join(local, ", ")
		}
		return fmt.Errorf("this machine cannot enforce %s (%w):\n%s", what, err, said)
	}
	return nil
}

// Installation describes the programs and the boot that a self-test speaks for.
func Installation() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	self, _ := os.Executable()
	bwrap, _ := exec.LookPath("bwrap")
	described := boot
	for _, program := range []string{self, bwrap} {
		if info, err := os.Stat(program); err == nil {
			described = fmt.Appendln(described, program, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(described)
}

// check sets out a file, a port and a socket, and has a sandbox try them.
func check(local []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/tmp", "gitrig-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer port.Close()
	socket, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		return err
	}
	defer socket.Close()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	closed := Network{Access: func(string, uint16) Access { return Closed }, Local: local, Blocked: func(Block) {}}
	code, err := start(Policy{Dir: "/", Network: closed}, []string{self, StepCommand, "probe", file, port.Addr().String(), socket.Addr().String()})
	if err == nil && code != 0 {
		err = fmt.Errorf("%s failed its self-test, so nothing runs in an environment here: %s", Program, remedy)
	}
	return err
}

// probe runs inside, and fails unless all that check set out is beyond its reach.
func probe(file, port, socket string) error {
	if _, err := os.ReadFile(file); err == nil {
		return errors.New("the sandbox can read a file that it was not given")
	}
	if err := os.WriteFile(file, nil, 0o600); err == nil {
		return errors.New("the sandbox can write a file that it was not given")
	}
	for network, address := range map[string]string{"tcp": port, "unix": socket} {
		if conn, err := net.Dial(network, address); err == nil {
			// In a network of its own, the proxy's listener can have the same number by chance.
			if _ = conn.Close(); !strings.HasSuffix(os.Getenv("http_proxy"), port) || network == "unix" {
				return fmt.Errorf("the sandbox can connect directly to %s", address)
			}
		}
	}
	proxy, err := url.Parse(os.Getenv("http_proxy"))
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}, Timeout: dialTimeout}
	answer, err := client.Get("http://" + port)
	if err != nil {
		return fmt.Errorf("the sandbox cannot reach its proxy: %w", err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusForbidden {
		return fmt.Errorf("the proxy answered %s for a closed host", answer.Status)
	}
	return nil
}
