package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/cluster"
	"gitrig/pkg/door"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/mirror"
	"gitrig/pkg/place"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// Answer serves one call from the rig.
func (n *Node) Answer(ctx context.Context, in io.Reader, out io.Writer) error {
	var knock door.Knock
	if err := json.NewDecoder(in).Decode(&knock); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(door.AnswerOf(door.Decode(knock, func(errand cluster.Errand) (any, error) {
		switch knock.Verb {
		case cluster.ReadyVerb:
			return n.ready(ctx, errand)
		case cluster.PrepareVerb:
			ready, err := n.prepare(ctx, errand.Row, errand.Ticket, errand.Target)
			ready.Saved = nil // the rig's door has journalled it
			return ready, err
		case cluster.EndVerb:
			return nil, n.end(ctx, errand.Grace)
		case cluster.SaveVerb:
			return nil, n.save(ctx)
		case cluster.UnsavedVerb:
			return n.unsaved(ctx)
		}
		panes, err := seat.HostOf(n.home)
		if err != nil {
			return nil, err
		}
		return nomad.ServePanes(ctx, panes, knock)
	})))
}

func (n *Node) place() place.Local { return place.Local{Home: n.home, Deposit: n.deposit} }

// withClones runs work while nothing else of the node's touches the seat's clones.
func (n *Node) withClones(work func(*rig.Rig) error) error {
	unlock, err := files.Lock(context.Background(), n.home.Private("locks", "clones"))
	if err != nil {
		return err
	}
	defer unlock()
	live, err := n.live()
	if err != nil {
		return err
	}
	return work(live)
}

// launch is the seat's last launch on this node. Its variables may hold the node's secrets, so it stays here.
type launch struct {
	Mark proc.Mark `json:"mark"`
	Spec host.Spec `json:"spec"`
}

func (n *Node) launchPath() string { return n.home.Private("launch.json") }

// EnterCommand is the verb of `gitrig node` that a pane starts with.
const EnterCommand = "enter"

// Variable is set in a seat on a node, whose commands must ask for fresh copies before they read.
const Variable = "GITRIG_NODE"

func (n *Node) ready(ctx context.Context, errand cluster.Errand) (berth place.Berth, err error) {
	if err := n.clear(ctx); err != nil {
		return berth, err
	}
	if _, err := n.refresh(ctx); err != nil {
		return berth, err
	}
	live, err := n.live()
	if err != nil {
		return berth, err
	}
	if alias := filepath.Join(n.home.Bin(), rig.OpenRigCommand); live.OpenRig && !files.Exists(alias) {
		err = os.Symlink(filepath.Base(n.home.Binary()), alias)
	}
	socket, socketErr := home.Socket(n.home.Door(n.Seat))
	if err = errors.Join(err, socketErr); err != nil {
		return berth, err
	}
	err = n.withClones(func(live *rig.Rig) (err error) {
		berth, err = n.place().Ready(ctx, live, errand.Row, errand.Project, errand.Mark)
		return err
	})
	if err != nil {
		return berth, err
	}
	kept := launch{Mark: errand.Mark, Spec: berth.Spec}
	kept.Spec.Env = append(kept.Spec.Env, door.Variable+"="+socket, Variable+"=1")
	berth.Spec.Command, berth.Spec.Env = []string{n.home.Binary(), nomad.NodeCommand, EnterCommand}, nil
	return berth, files.WriteJSON(n.launchPath(), kept)
}

// Enter becomes the command of the seat's launch, with what describes the pane's terminal.
func (n *Node) Enter() error {
	last, err := files.ReadJSON[launch](n.launchPath())
	if err != nil {
		return err
	}
	// Of two entries with one name, the later is meant.
	var env []string
	for _, entry := range slices.Concat(os.Environ(), last.Spec.Env) {
		name, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, func(earlier string) bool { return strings.HasPrefix(earlier, name+"=") }), entry)
	}
	return syscall.Exec(last.Spec.Command[0], last.Spec.Command, env)
}

// Attach joins this process's terminal to a pane.
func (n *Node) Attach(ctx context.Context, pane, terminal string) error {
	panes, err := seat.HostOf(n.home)
	if err != nil {
		return err
	}
	cmd, err := panes.Attach(ctx, pane)
	if err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "TERM="+terminal)
	return cmd.Run()
}

// end ends every process of the last launch.
func (n *Node) end(ctx context.Context, grace time.Duration) error {
	last, _ := files.ReadJSON[launch](n.launchPath())
	if last.Mark == "" {
		return nil
	}
	return n.place().End(ctx, seat.Launch{Mark: last.Mark}, grace)
}

// clear leaves nothing of an earlier launch, not even its pane.
func (n *Node) clear(ctx context.Context) error {
	panes, err := seat.HostOf(n.home)
	if err != nil {
		return err
	}
	return errors.Join(n.end(ctx, proc.Grace), panes.Close(ctx))
}

func (n *Node) prepare(ctx context.Context, row rig.Seat, t *ticket.Ticket, target mirror.Target) (ready seat.Prepared, err error) {
	if _, err := n.refresh(ctx); err != nil {
		return ready, err
	}
	err = n.withClones(func(live *rig.Rig) (err error) {
		ready, err = n.place().Prepare(ctx, live, row, t, target)
		return err
	})
	// The rig has seen each ref arrive. Of a clone that was moved aside it knows nothing.
	for _, saved := range ready.Saved {
		if !strings.HasPrefix(saved, seat.SavedRefs) {
			err = errors.Join(err, n.call(ctx, cluster.AsideVerb, cluster.Aside{Project: t.Project, Note: saved}, nil))
		}
	}
	return ready, err
}

// eachClone works on each clone that the seat has here. One's failure stops no other.
func (n *Node) eachClone(ctx context.Context, work func(seat.Clone) error) error {
	if !seat.HasClones(n.home, n.Seat) {
		return nil
	}
	_, _ = n.refresh(ctx) // a seat that has been fenced off gets no news, and can still hand in its work
	return n.withClones(func(live *rig.Rig) (failures error) {
		for _, project := range live.ProjectNames() {
			clone, err := seat.RecordedClone(n.home, live, n.Seat, project)
			if clone.Deposit = n.deposit; err == nil && clone.Exists() {
				err = work(clone)
			}
			failures = errors.Join(failures, err)
		}
		return failures
	})
}

func (n *Node) save(ctx context.Context) error {
	return n.eachClone(ctx, func(clone seat.Clone) error {
		_, err := clone.Save(ctx)
		return err
	})
}

func (n *Node) unsaved(ctx context.Context) (all []cluster.Unsaved, err error) {
	err = n.eachClone(ctx, func(clone seat.Clone) error {
		what, err := clone.Unsaved(ctx)
		if what != "" {
			all = append(all, cluster.Unsaved{Seat: n.Seat, Project: clone.Mirror.Name, What: what})
		}
		return err
	})
	return all, err
}
