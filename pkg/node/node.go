// Package node is gitrig inside a Nomad job. It keeps a rig home of its own on the node, with copies of LIVE, STATE and
// the mirrors that it fetches through the rig's door, so that the code for seats and gates runs there as it does at home.
package node

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"gitrig/pkg/cluster"
	"gitrig/pkg/confine"
	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/rig"
)

// Node is one job's home on this machine, and its way to the rig.
type Node struct {
	cluster.Orders
	Allocation string `json:"allocation"`
	home       home.Rig
}

func recordPath(h home.Rig) string { return h.Private("node.json") }

// Own returns the node whose pinned gitrig this process is.
func Own() (*Node, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(filepath.Dir(self))
	h := home.Rig{Name: filepath.Base(dir), Dir: dir}
	n, err := files.ReadJSON[Node](recordPath(h))
	if err != nil {
		return nil, errNotInJob()
	}
	n.home = h
	return &n, nil
}

func errNotInJob() error {
	return fault.Invalid.Errorf("`gitrig node` is only for the rig's own Nomad jobs to run: set `nomad` in gitrig.yaml, and `gitrig up` submits them")
}

// Run is the command of a job. It runs one gate, or serves a seat until ctx ends.
func Run(ctx context.Context) error {
	n, err := fromOrders()
	if err != nil {
		return err
	}
	// The last job in this home may still be saving its work.
	lock := flock.New(n.home.Private("node.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if err := n.becomePinned(ctx); err != nil {
		return err
	}
	if err := errors.Join(files.WriteJSON(recordPath(n.home), n), n.home.Register(""), n.hideNeighbours(), n.unlockCopies()); err != nil {
		return err
	}
	if n.Seat == "" {
		return n.runGate(ctx)
	}
	return n.serveSeat(ctx)
}

// hideNeighbours keeps from this home's sandboxes the places that hold jobs' keys: the node's other homes, and
// the directories of Nomad's allocations and of its client.
func (n *Node) hideNeighbours() error {
	allocations := filepath.Dir(filepath.Dir(os.Getenv("NOMAD_ALLOC_DIR")))
	return confine.Hide(n.home, filepath.Dir(filepath.Dir(n.home.Dir)), allocations, filepath.Join(filepath.Dir(allocations), "client"))
}

func fromOrders() (*Node, error) {
	n := &Node{Allocation: os.Getenv("NOMAD_ALLOC_ID")}
	if n.Allocation == "" {
		return nil, errNotInJob()
	}
	secret, err := os.ReadFile(filepath.Join(os.Getenv("NOMAD_SECRETS_DIR"), nomad.SecretFile))
	if err == nil {
		secret, err = base64.StdEncoding.DecodeString(string(secret))
	}
	if err == nil {
		err = json.Unmarshal(secret, &n.Orders)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the job's orders: %w", err)
	}
	root, err := home.Root()
	if err != nil {
		return nil, fault.Invalid.Errorf("the node has no place for the job's files: set GITRIG_HOME or HOME for its Nomad agent")
	}
	// Links are resolved so that every process of the job knows the home by one path.
	dir := filepath.Join(root, ".nodes", n.Slot, n.Rig)
	if err := os.MkdirAll(home.Rig{Dir: dir}.Private(), 0o700); err != nil {
		return nil, err
	}
	n.home.Name = n.Rig
	n.home.Dir, err = filepath.EvalSymlinks(dir)
	return n, err
}

// becomePinned returns only in a process that is the very build that the rig runs, from the home's own copy.
func (n *Node) becomePinned(ctx context.Context) error {
	var greeting cluster.Greeting
	if err := n.call(ctx, cluster.HelloVerb, nil, &greeting); err != nil {
		return err
	}
	if greeting.Platform != cluster.Platform {
		return fault.Refused.Errorf("the rig's gitrig is built for %s, and this node is %s: choose nodes of the same kind with nomad.datacenters in gitrig.yaml", greeting.Platform, cluster.Platform)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	pinned := n.home.Binary()
	switch {
	case home.BuildOf(pinned) == greeting.Build && self == pinned:
		return nil
	case home.BuildOf(pinned) == greeting.Build:
	case home.BuildOf(self) == greeting.Build:
		err = control.Pin(n.home, self)
	default:
		err = n.fetchBinary(ctx)
	}
	if err != nil {
		return fmt.Errorf("copying the rig's gitrig to the node: %w", err)
	}
	return syscall.Exec(pinned, append([]string{pinned}, os.Args[1:]...), os.Environ())
}

func (n *Node) fetchBinary(ctx context.Context) error {
	var size int64
	conn, err := n.open(ctx, cluster.BinaryVerb, nil, &size)
	if err != nil {
		return err
	}
	defer conn.Close()
	whole, feed := io.Pipe()
	defer whole.Close()
	go func() {
		_, err := io.CopyN(feed, conn, size)
		if err != nil {
			err = io.ErrUnexpectedEOF
		}
		feed.CloseWithError(err)
	}()
	return control.PinFrom(n.home, whole)
}

// knock knocks once at the rig's door.
func (n *Node) knock(ctx context.Context, verb string, body, result any) (*door.Conn, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return n.Door.Open(ctx, verb, cluster.Envelope{Allocation: n.Allocation, Body: data}, result)
}

// open is knock that waits out a restart of the tick.
func (n *Node) open(ctx context.Context, verb string, body, result any) (*door.Conn, error) {
	return door.Patiently(ctx, func() (*door.Conn, error) { return n.knock(ctx, verb, body, result) })
}

func (n *Node) call(ctx context.Context, verb string, body, result any) error {
	conn, err := n.open(ctx, verb, body, result)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (n *Node) live() (*rig.Rig, error) { return rig.Load(n.home.Live()) }
