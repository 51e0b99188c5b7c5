package nomad

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/host"
	"gitrig/pkg/provider"
)

// Host keeps a service job for each name, and the panes of that name on a tmux server inside the job.
// A job outlives its panes, so an agent starts again beside its clones and sessions.
type Host struct {
	Client
	// Prefix begins the ID of each of its jobs, and of no other.
	Prefix string
	// Job describes the job for a name. Its command must answer calls with ServePanes.
	Job func(name string) (Job, error)
	// Binary is gitrig on this machine, for Attach.
	Binary string
}

var _ host.Host = Host{}

// The calls that reach a node's panes.
const (
	startVerb  = "pane-start"
	listVerb   = "pane-list"
	removeVerb = "pane-remove"
	screenVerb = "pane-screen"
	pasteVerb  = "pane-paste"
)

type paneCall struct {
	Pane    string    `json:"pane,omitempty"`
	History int       `json:"history,omitempty"`
	Text    string    `json:"text,omitempty"`
	Spec    host.Spec `json:"spec,omitzero"` // with its words quoted, as JSON would change bytes that are not UTF-8
}

func recoded(spec host.Spec, code func(string) string) host.Spec {
	spec.Dir, spec.Command, spec.Env = code(spec.Dir), slices.Clone(spec.Command), slices.Clone(spec.Env)
	for _, words := range [][]string{spec.Command, spec.Env} {
		for i, word := range words {
			words[i] = code(word)
		}
	}
	return spec
}

func unquoted(quoted string) string {
	word, _ := strconv.Unquote(quoted)
	return word
}

// ServePanes answers a Host's call from the panes of the node.
func ServePanes(ctx context.Context, panes host.Host, knock door.Knock) (any, error) {
	return door.Decode(knock, func(call paneCall) (any, error) {
		switch knock.Verb {
		case startVerb:
			return panes.Start(ctx, recoded(call.Spec, unquoted))
		case listVerb:
			return panes.List(ctx)
		case removeVerb:
			return nil, panes.Remove(ctx, call.Pane)
		case screenVerb:
			return panes.Screen(ctx, call.Pane, call.History)
		case pasteVerb:
			return nil, panes.Paste(ctx, call.Pane, call.Text)
		}
		return nil, fault.Refused.Errorf("the node does not know the call %q", knock.Verb)
	})
}

// startPatience is how long a placed job may take to answer its first call. It may have to fetch gitrig first.
const startPatience = 3 * time.Minute

// Ensure starts the job for a name unless it is running, and returns its allocation once that takes calls.
func (h Host) Ensure(ctx context.Context, name string) (Allocation, error) {
	job, err := h.Job(name)
	if err == nil {
		err = h.Submit(ctx, job)
	}
	for deadline := time.Now().Add(startPatience); err == nil; err = pause(ctx, poll) {
		a, err := h.Current(ctx, job.ID)
		switch {
		case err != nil:
			return a, err
		case a.Over:
			return a, h.Obituary(ctx, a)
		case a.Running:
			if err = h.Call(ctx, a, listVerb, paneCall{}, nil); !errors.Is(err, ErrOutOfReach) {
				return a, err
			}
		}
		if time.Now().After(deadline) {
			return a, errors.Join(fmt.Errorf("its job did not start in %s: see `nomad job status %s`", startPatience, job.ID), err)
		}
	}
	return Allocation{}, err
}

// paneID has the allocation in it, so that it never names a pane of the job's next one.
func paneID(a Allocation, pane string) string { return a.Job + " " + a.ID + " " + pane }

// Locate returns the allocation that has a pane, and the pane's id there. It is NotFound once that is over.
func (h Host) Locate(ctx context.Context, id string) (a Allocation, pane string, err error) {
	parts := strings.Fields(id)
	if len(parts) != 3 {
		return a, "", fault.NotFound.Errorf("%q is not a pane on a node", id)
	}
	if a, err = h.Current(ctx, parts[0]); err != nil {
		return a, "", fault.NotYet.Errorf("%w: %w", ErrOutOfReach, err)
	}
	if a.ID != parts[1] || a.Over {
		return a, "", fault.NotFound.Errorf("the pane has gone with its job on the node: see `gitrig status`")
	}
	return a, parts[2], nil
}

func (h Host) callPane(ctx context.Context, id, verb string, call paneCall, result any) error {
	a, pane, err := h.Locate(ctx, id)
	if err != nil {
		return err
	}
	call.Pane = pane
	return h.Call(ctx, a, verb, call, result)
}

// Start implements host.Host.
func (h Host) Start(ctx context.Context, spec host.Spec) (pane host.Pane, err error) {
	a, err := h.Ensure(ctx, spec.Name)
	if err == nil {
		err = h.Call(ctx, a, startVerb, paneCall{Spec: recoded(spec, strconv.Quote)}, &pane)
	}
	pane.ID = paneID(a, pane.ID)
	return pane, err
}

// callsAtOnce stays well under the connections that Nomad allows one caller.
const callsAtOnce = 16

// List implements host.Host.
func (h Host) List(ctx context.Context) ([]host.Pane, error) {
	jobs, err := h.jobs(ctx, h.Prefix)
	found := make([][]host.Pane, len(jobs))
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i, job := range jobs {
		group.Go(func() error {
			a, err := h.Current(ctx, job)
			if !a.Running {
				return err
			}
			err = h.Call(ctx, a, listVerb, paneCall{}, &found[i])
			for j := range found[i] {
				found[i][j].ID = paneID(a, found[i][j].ID)
			}
			return err
		})
	}
	err = errors.Join(err, group.Wait())
	return slices.Concat(found...), err
}

// Remove implements host.Host.
func (h Host) Remove(ctx context.Context, id string) error {
	if err := h.callPane(ctx, id, removeVerb, paneCall{}, nil); !fault.Is(err, fault.NotFound) {
		return err
	}
	return nil
}

// Screen implements host.Host.
func (h Host) Screen(ctx context.Context, id string, history int) (screen provider.Screen, err error) {
	err = h.callPane(ctx, id, screenVerb, paneCall{History: history}, &screen)
	return screen, err
}

// Paste implements host.Host.
func (h Host) Paste(ctx context.Context, id, text string) error {
	return h.callPane(ctx, id, pasteVerb, paneCall{Text: text}, nil)
}

// Attach implements host.Host.
func (h Host) Attach(ctx context.Context, id string) (*exec.Cmd, error) {
	if _, err := h.Screen(ctx, id, 0); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, h.Binary, NodeCommand, ViewCommand, h.api.Address(), id)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd, nil
}

// Close implements host.Host.
func (h Host) Close(ctx context.Context) error {
	jobs, err := h.jobs(ctx, h.Prefix)
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for _, job := range jobs {
		group.Go(func() error { return h.stop(ctx, job) })
	}
	return errors.Join(err, group.Wait())
}
