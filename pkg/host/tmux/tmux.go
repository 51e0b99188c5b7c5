// Package tmux hosts seats on a private tmux server, one session each. It needs tmux 3.2 or later.
package tmux

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/host"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/text"
)

// New returns the host whose server listens on socket. The first Start starts the server.
func New(socket string) host.Host { return server{socket: socket} }

type server struct{ socket string }

// options run before each new session, so that whichever comes first finds them set.
// Ctrl-\ and Ctrl-Z would end or freeze the seat; as one-key exits they also work inside another tmux.
const options = `set -s exit-empty off
set -s escape-time 10
set -s focus-events on
set -g default-terminal screen-256color
set -g update-environment ""
set -g history-limit 5000
set -g mouse on
set -g status-left ""
set -g status-right "Ctrl-Z leaves the seat running "
set -wg remain-on-exit on
set -wgq remain-on-exit-format ""
bind -n C-z detach-client
bind -n 'C-\' detach-client
`

const (
	nameOption = "@gitrig-name"
	paneFormat = "#{pane_id} #{pane_pid} #{pane_dead} #{pane_dead_status} #{pane_dead_signal} #{session_attached} #{" + nameOption + "}"
)

// Start sends its commands on standard input, where they have no length limit and do not show in ps.
func (s server) Start(ctx context.Context, spec host.Spec) (host.Pane, error) {
	if err := checkSpec(spec); err != nil {
		return host.Pane{}, err
	}
	// Which pane is current after a detached new-session differs between versions, so the new one is found by a name.
	shell, sessionName := "/bin/sh", rand.Text()
	session := []string{"-d", "-s", sessionName, "-x", "160", "-y", "50", "-P", "-F", paneFormat, "-n", literal(spec.Name), "-c", literal(spec.Dir)}
	for _, variable := range spec.Env {
		session = append(session, "-e", variable)
		// tmux overwrites SHELL with its default-shell, and refuses one that it cannot run.
		if path, ok := strings.CutPrefix(variable, "SHELL="); ok && strings.HasPrefix(path, "/") {
			if _, err := exec.LookPath(path); err == nil {
				shell = path
			}
		}
	}
	// tmux would give a command of one word to a shell to split, and says nothing of one that it cannot find.
	session = append(append(session, "--", "/bin/sh", "-c", `exec "$@"`, "gitrig"), spec.Command...)
	script := options + "set -g default-shell" + quote(shell) + " ; new-session" + quote(session...) +
		" ; set -p" + quote("-t", "="+sessionName+":", "--", nameOption, spec.Name) + "\n"
	out, err := s.run(ctx, script, "start-server", ";", "source-file", "-")
	if err != nil {
		return host.Pane{}, fmt.Errorf("starting %s: %w", spec.Name, err)
	}
	pane, _, err := parsePane(out)
	pane.Name = spec.Name
	return pane, err
}

func checkSpec(spec host.Spec) error {
	if spec.Name == "" || spec.Name != text.Line(spec.Name) || len(spec.Command) == 0 {
		return fault.Invalid.Errorf("pane %q needs a name of one line and a command", spec.Name)
	}
	if strings.Contains(strings.Join(slices.Concat(spec.Command, spec.Env), ""), "\x00") {
		return fault.Invalid.Errorf("the command or a variable of %s holds a NUL byte: remove it", spec.Name)
	}
	// tmux would quietly start in another directory.
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return fault.NotFound.Errorf("cannot start %s: %s is not a directory", spec.Name, spec.Dir)
	}
	return nil
}

// parsePane reads a line of paneFormat. A pane is unreaped when it is dead and tmux does not yet know how it ended.
func parsePane(line string) (pane host.Pane, unreaped bool, err error) {
	fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 7)
	if len(fields) != 7 || checkID(fields[0]) != nil {
		return pane, false, fmt.Errorf("tmux described a pane as %q", line)
	}
	pane = host.Pane{ID: fields[0], Dead: fields[2] == "1", Attached: fields[5] != "0", Name: fields[6]}
	pane.PID, _ = strconv.Atoi(fields[1])
	pane.ExitCode, _ = strconv.Atoi(fields[3])
	if signal, err := strconv.Atoi(fields[4]); err == nil {
		pane.ExitCode = 128 + signal
	}
	if unreaped = pane.Dead && fields[3]+fields[4] == ""; unreaped {
		pane.ExitCode = -1
	}
	return pane, unreaped, nil
}

func (s server) List(ctx context.Context) ([]host.Pane, error) {
	panes, unreaped, err := s.list(ctx)
	// tmux can miss a child's exit while it updates utmp. The exit of any other child makes it look again.
	for try := 0; unreaped && try < 3; try++ {
		panes, unreaped, err = s.list(ctx, "run-shell", "true", ";")
	}
	return panes, err
}

func (s server) list(ctx context.Context, first ...string) (panes []host.Pane, anyUnreaped bool, err error) {
	// With no session, list-panes fails for want of a current one; list-sessions does not.
	out, err := s.run(ctx, "", append(first, "list-sessions", "-F", "#{W:#{P:"+paneFormat+"\n}}")...)
	if err != nil {
		return nil, false, s.unlessDown(err)
	}
	for line := range strings.Lines(out) {
		if line == "\n" {
			continue
		}
		pane, unreaped, err := parsePane(line)
		if err != nil {
			return nil, false, err
		}
		if pane.Name != "" {
			panes, anyUnreaped = append(panes, pane), anyUnreaped || unreaped
		}
	}
	return panes, anyUnreaped, nil
}

func (s server) unlessDown(err error) error {
	if s.down() {
		return nil
	}
	return err
}

func (s server) Remove(ctx context.Context, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	_, err := s.run(ctx, "", "kill-pane", "-t", id)
	if err != nil && s.gone(ctx, id) {
		return nil
	}
	return err
}

func (s server) gone(ctx context.Context, id string) bool {
	panes, _, err := s.list(ctx)
	return err == nil && !slices.ContainsFunc(panes, func(p host.Pane) bool { return p.ID == id })
}

func (s server) Screen(ctx context.Context, id string, history int) (provider.Screen, error) {
	var screen provider.Screen
	if err := checkID(id); err != nil {
		return screen, err
	}
	out, err := s.run(ctx, "", "display-message", "-p", "-t", id, "#{cursor_x} #{cursor_y}", ";",
		"capture-pane", "-p", "-t", id, "-S", strconv.Itoa(-max(history, 0)))
	if err != nil {
		return screen, err
	}
	cursor, shown, _ := strings.Cut(out, "\n")
	screen.Text = shown
	_, err = fmt.Sscan(cursor, &screen.CursorX, &screen.CursorY)
	return screen, err
}

// Paste spells out control characters, which could end the bracket early and act as keys.
func (s server) Paste(ctx context.Context, id, content string) error {
	if err := checkID(id); err != nil {
		return err
	}
	// Copy mode would swallow Enter, and tmux 3.3 crashes on a paste into a dead pane.
	buffer := rand.Text()
	paste := fmt.Sprintf("copy-mode -q -t %[1]s ; paste-buffer -p -r -d -b %[2]s -t %[1]s ; send-keys -t %[1]s Enter", id, buffer)
	out, err := s.run(ctx, text.Safe(content), "load-buffer", "-b", buffer, "-", ";",
		"if-shell", "-F", "-t", id, "#{pane_dead}", "delete-buffer -b "+buffer+" ; display-message -p dead", paste)
	if err == nil && out != "" {
		return fault.Failed.Errorf("the program in pane %s has exited", id)
	}
	return err
}

func (s server) Attach(ctx context.Context, id string) (*exec.Cmd, error) {
	path, err := program()
	if err != nil {
		return nil, err
	}
	if s.gone(ctx, id) {
		return nil, fault.NotFound.Errorf("there is no pane %q: see `gitrig status`", id)
	}
	cmd := exec.CommandContext(ctx, path, "-u", "-f", "/dev/null", "-S", s.socket, "attach-session", "-E", "-t", id)
	// tmux refuses to nest while TMUX is set.
	cmd.Env = provider.Environ()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd, nil
}

// Close returns once the panes' programs have ended and the server has stopped listening, so that a Start after it
// gets a new one. tmux itself only hangs up on them.
func (s server) Close(ctx context.Context) error {
	panes, _ := s.List(ctx) // a server that cannot list them must still be killed
	var running proc.Family
	for _, pane := range panes {
		if !pane.Dead {
			running.Roots = append(running.Roots, proc.Of(pane.PID))
		}
	}
	running.End(2 * proc.Grace)
	if _, err := s.run(ctx, "", "kill-server"); err != nil {
		return s.unlessDown(err)
	}
	// The server waits for each client to leave, which a stopped one never does.
	ctx, cancel := context.WithTimeoutCause(ctx, patience, s.stuck("did not end"))
	defer cancel()
	for !s.down() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
