package tmux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/fault"
)

// program finds tmux on the caller's PATH.
func program() (string, error) {
	path, err := exec.LookPath("tmux")
	if err != nil {
		return "", fault.Failed.Errorf("tmux is not on PATH: install it with `apt install tmux`, `dnf install tmux` or `brew install tmux`")
	}
	return path, nil
}

// Version returns the installed tmux's version, such as "3.3a".
func Version(ctx context.Context) (string, error) {
	out, err := server{}.run(ctx, "", "-V")
	return strings.TrimPrefix(strings.TrimSpace(out), "tmux "), err
}

// patience is how long the server gets to answer, or to end. The tick's loop asks too, and must not hang with it.
const patience = time.Minute

// run runs a client. It has no configuration and no environment, as the first one passes both on to the server.
func (s server) run(ctx context.Context, input string, args ...string) (string, error) {
	path, err := program()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, s.stuck("did not answer"))
	defer cancel()
	cmd := exec.CommandContext(ctx, path, append([]string{"-u", "-f", "/dev/null", "-S", s.socket}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	cmd.Env, cmd.Dir = []string{}, "/"
	// A client hands its pipes to the server, so a stopped server would keep them open.
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", fmt.Errorf("tmux %s: %w", args[0], context.Cause(ctx))
		}
		return "", fmt.Errorf("tmux %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()+stdout.String()), err)
	}
	return stdout.String(), nil
}

// stuck is the error for a server that has used up its patience.
func (s server) stuck(how string) error {
	return fmt.Errorf("the tmux server %s in a minute: find the stopped or hung tmux among the processes that name %s, and resume or kill it", how, s.socket)
}

// down reports whether no server listens on the socket.
func (s server) down() bool {
	conn, err := net.Dial("unix", s.socket)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

// quote writes words in tmux's configuration syntax, in which nothing of them is expanded or ends the command.
func quote(words ...string) string {
	var out strings.Builder
	for _, word := range words {
		out.WriteString(` "`)
		for _, b := range []byte(word) {
			if b < ' ' || b >= '~' || b == '"' || b == '$' || b == '\\' || b == '#' {
				fmt.Fprintf(&out, `\%03o`, b)
			} else {
				out.WriteByte(b)
			}
		}
		out.WriteByte('"')
	}
	return out.String()
}

// literal protects text in an argument that tmux reads as a format.
func literal(s string) string { return strings.ReplaceAll(s, "#", "##") }

// checkID keeps tmux from reading anything but a pane's id as a name, a prefix or "the current pane".
func checkID(id string) error {
	if digits, ok := strings.CutPrefix(id, "%"); !ok || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return fault.Invalid.Errorf("%q is not the id of a tmux pane", id)
	}
	return nil
}
