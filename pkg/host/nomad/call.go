package nomad

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/term"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
)

// The hidden commands by which gitrig is reached inside an allocation.
const (
	// NodeCommand holds the others.
	NodeCommand = "node"
	// CallCommand reads one door.Knock, and prints one door.Answer.
	CallCommand = "call"
	// AttachCommand joins its terminal to a pane of the node, and ViewCommand joins the caller's terminal to that.
	AttachCommand = "attach"
	ViewCommand   = "view"
)

// HomeLink is the link in a job's task directory to its rig home, which the job makes once it can take calls.
const HomeLink = "home"

// ErrOutOfReach says that a call got no answer from its node, and so nothing about what was asked.
var ErrOutOfReach = errors.New("its node is out of reach")

// exec runs one of the node's commands in an allocation. It gives up once Nomad has given the allocation up.
func (c Client) exec(ctx context.Context, a Allocation, in io.Reader, out, errs io.Writer, sizes <-chan api.TerminalSize, args ...string) error {
	command := append([]string{"/bin/sh", "-c", `exec "$NOMAD_TASK_DIR/` + HomeLink + `/bin/gitrig" "$@"`, "sh", NodeCommand}, args...)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		code, err := c.api.Allocations().Exec(ctx, &api.Allocation{ID: a.ID, NodeID: a.NodeID}, taskName, sizes != nil, command, in, out, errs, sizes, new(api.QueryOptions).WithContext(ctx))
		if err == nil && code != 0 {
			err = fmt.Errorf("gitrig there exited with status %d", code)
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Second):
		}
		if now, err := c.Current(ctx, a.Job); err == nil && (now.ID != a.ID || now.Over) {
			return errors.New("its job there has been given up")
		}
	}
}

// Call has gitrig in an allocation answer one knock, and reads the result into result if that is not nil.
func (c Client) Call(ctx context.Context, a Allocation, verb string, body, result any) error {
	data, err := json.Marshal(body)
	if err == nil {
		data, err = json.Marshal(door.Knock{Verb: verb, Body: data})
	}
	if err != nil {
		return err
	}
	var out bytes.Buffer
	var answer door.Answer
	if err = c.exec(ctx, a, bytes.NewReader(data), &out, io.Discard, nil, CallCommand); err == nil {
		err = json.Unmarshal(out.Bytes(), &answer)
	}
	if err != nil {
		return fault.NotYet.Errorf("%w (%s): %w", ErrOutOfReach, a.Node, err)
	}
	return answer.Into(result)
}

// View joins this process's terminal to a pane on a node, until the person leaves it.
func (h Host) View(ctx context.Context, id string) error {
	a, pane, err := h.Locate(ctx, id)
	if err != nil {
		return err
	}
	terminal := int(os.Stdin.Fd())
	before, err := term.MakeRaw(terminal)
	if err != nil {
		return fault.Invalid.Errorf("attaching needs a terminal (%w): `gitrig peek` prints the screen", err)
	}
	defer term.Restore(terminal, before) //nolint:errcheck // The terminal has gone.
	resized, sizes := make(chan os.Signal, 1), make(chan api.TerminalSize)
	resized <- syscall.SIGWINCH
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			if width, height, err := term.GetSize(terminal); err == nil {
				sizes <- api.TerminalSize{Width: width, Height: height}
			}
		}
	}()
	// A node may know nothing of a rarer terminal.
	kind := "xterm-256color"
	if own := os.Getenv("TERM"); strings.HasPrefix(own, "screen") || strings.HasPrefix(own, "tmux") {
		kind = "screen-256color"
	}
	return h.exec(ctx, a, os.Stdin, os.Stdout, os.Stderr, sizes, AttachCommand, pane, kind)
}
