// Package host is the contract for the places where seats run.
package host

import (
	"context"
	"os/exec"
	"slices"

	"gitrig/pkg/fault"
	"gitrig/pkg/provider"
)

// Host runs named programs on terminals that outlive the caller.
type Host interface {
	// Start runs spec as a new pane's own command, with no shell between, and returns the pane.
	Start(ctx context.Context, spec Spec) (Pane, error)
	// List returns every pane that Start made, dead ones too. A host that is not running has none.
	List(ctx context.Context) ([]Pane, error)
	// Remove closes a pane. One that is already gone is no error.
	Remove(ctx context.Context, id string) error
	// Screen returns what the pane shows, after that many lines of its history.
	Screen(ctx context.Context, id string, history int) (provider.Screen, error)
	// Paste enters text as one bracketed paste and presses Enter.
	Paste(ctx context.Context, id, text string) error
	// Attach prepares the command that joins the caller's terminal to the pane.
	Attach(ctx context.Context, id string) (*exec.Cmd, error)
	// Close ends every pane, and the host's own process if it has one.
	Close(ctx context.Context) error
}

// Spec describes a program to start.
type Spec struct {
	Name    string
	Dir     string
	Command []string
	Env     []string // all that the program gets, besides what describes its terminal
}

// Pane is a started program. It stays, with its last output, after the program has exited.
type Pane struct {
	ID       string
	Name     string
	PID      int
	Dead     bool
	ExitCode int  // 128 plus the signal, if one ended it; -1 if the host cannot tell
	Attached bool // a person is looking at it
}

// Find returns a seat's pane. It checks the name as well as the id, which a new tmux server may have given to another.
// It is NotFound if the pane has gone, and any other error leaves that open.
func Find(ctx context.Context, h Host, name, id string) (Pane, error) {
	panes, err := h.List(ctx)
	if i := slices.IndexFunc(panes, func(p Pane) bool { return p.ID == id && p.Name == name }); i >= 0 {
		return panes[i], nil
	}
	if err == nil {
		err = fault.NotFound.Errorf("the pane of %s has gone", name)
	}
	return Pane{}, err
}
