package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/provider"
	"gitrig/pkg/runner"
	"gitrig/pkg/seat"
)

// relay is the seat's door on the node. It answers what concerns the node's own files and pane, and passes on the rest.
type relay struct {
	*Node
	ctx    context.Context
	resign context.CancelCauseFunc
	// busy is set during a turn, and stirred gets a hint whenever the agent's state has changed.
	busy    atomic.Bool
	stirred chan struct{}
}

// lastSavePatience leaves a job some of the time that Nomad gives it to stop.
const lastSavePatience = 25 * time.Second

// serveSeat keeps the seat's door open until the job is stopped or fenced off, and then saves the seat's work.
func (n *Node) serveSeat(ctx context.Context) error {
	if err := n.clear(ctx); err != nil {
		return err
	}
	r := &relay{Node: n, stirred: make(chan struct{}, 1)}
	r.ctx, r.resign = context.WithCancelCause(ctx)
	defer r.resign(nil)
	if err := door.Listen(r.ctx, n.home.Door(n.Seat), r.serve); err != nil {
		return err
	}
	if err := renameio.Symlink(n.home.Dir, filepath.Join(os.Getenv("NOMAD_TASK_DIR"), nomad.HomeLink)); err != nil {
		return err
	}
	r.checkpoints()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSavePatience)
	defer cancel()
	err := errors.Join(n.clear(last), n.save(last))
	if ctx.Err() == nil {
		err = errors.Join(err, context.Cause(r.ctx))
	}
	return err
}

const (
	// checkpointEvery is the most of a turn's work that a lost node takes with it, unless saving is slow.
	checkpointEvery = 10 * time.Second
	// checkpointShare keeps saving to about one part in so many of the time.
	checkpointShare = 20
)

// checkpoints saves the seat's work during each turn and after it. An idle seat costs nothing.
func (r *relay) checkpoints() {
	for rest, again := checkpointEvery, false; ; {
		if !again {
			select {
			case <-r.ctx.Done():
				return
			case <-r.stirred:
			}
		}
		select {
		case <-r.ctx.Done():
			return
		case <-time.After(rest):
		}
		began, inTurn := time.Now(), r.busy.Load()
		err := r.eachClone(r.ctx, func(clone seat.Clone) error { return clone.Checkpoint(r.ctx) })
		if again = inTurn || err != nil; err == nil {
			rest = min(max(checkpointEvery, checkpointShare*time.Since(began)), 5*time.Minute)
		} else if r.ctx.Err() == nil {
			slog.Warn("the seat's work could not be saved", "error", err)
		}
	}
}

func (r *relay) serve(conn *door.Conn, knock door.Knock) {
	var argument string
	_ = json.Unmarshal(knock.Body, &argument) // the verbs that take no string ignore it
	switch knock.Verb {
	case runner.JoinVerb:
		r.join(conn, knock)
	case runner.ScreenVerb, runner.PasteVerb:
		_ = conn.Answer(r.terminal(knock.Verb, argument))
	case seat.PrepareVerb:
		_ = conn.Answer(r.prepareClaimed(argument))
	case followVerb:
		r.follow(conn)
	default:
		r.forward(conn, knock)
	}
}

func (r *relay) forward(conn *door.Conn, knock door.Knock) {
	var result json.RawMessage
	far, err := r.knock(r.ctx, knock.Verb, knock.Body, &result)
	if err != nil {
		_ = conn.Answer(nil, err)
		return
	}
	defer far.Close()
	if knock.Verb != seat.ReceiveCommand {
		_, _ = r.refresh(r.ctx) // so that the command can read what it has changed
	}
	if conn.Answer(result, nil) == nil {
		_ = far.Pipe(conn, conn.Conn)
	}
}

// join carries a runner's reports to the tick, and the tick's messages back, each once the copies are as new as it is.
func (r *relay) join(conn *door.Conn, knock door.Knock) {
	var start runner.Start
	var far *door.Conn
	_, err := r.refresh(r.ctx)
	switch {
	case err == nil:
		far, err = r.knock(r.ctx, knock.Verb, knock.Body, &start)
	case fault.Is(err, fault.Refused):
		r.resign(err)
	default:
		slog.Warn("the seat cannot join the rig", "error", err)
	}
	if err == nil {
		defer far.Close()
		err = r.locate(&start)
	}
	if conn.Answer(start, err) != nil || err != nil {
		return
	}
	go func() {
		defer far.Close()
		for {
			var report runner.Report
			if conn.Receive(&report) != nil || far.Send(report) != nil {
				return
			}
			busy := report.Status.State != provider.Idle && report.Status.State != provider.Limited && report.Status.State != provider.LoggedOut && report.Exit == ""
			if r.busy.Swap(busy) != busy {
				select {
				case r.stirred <- struct{}{}:
				default:
				}
			}
		}
	}()
	for {
		var message provider.Message
		if far.Receive(&message) != nil {
			return
		}
		// Without news the connection is dropped, and the tick offers the message again on the next.
		news, err := r.refresh(r.ctx)
		if message.From == ledger.System.Name && err == nil {
			message.Text = strings.ReplaceAll(message.Text, news.LivePath, r.home.Live())
		}
		if err != nil || conn.Send(message) != nil {
			return
		}
	}
}

func (r *relay) locate(start *runner.Start) error {
	live, err := r.live()
	if err != nil {
		return err
	}
	if row, err := live.Seat(r.Seat); err == nil {
		return start.Locate(r.home, live, row)
	}
	return nil // it has left the table, and only joins again to be stopped
}

func (r *relay) terminal(verb, text string) (any, error) {
	panes, err := seat.HostOf(r.home)
	if err != nil {
		return nil, err
	}
	all, err := panes.List(r.ctx)
	switch {
	case len(all) == 0:
		return nil, errors.Join(err, fault.NotYet.Errorf("%s has no pane yet", r.Seat))
	case verb == runner.PasteVerb:
		return nil, panes.Paste(r.ctx, all[0].ID, text)
	}
	return panes.Screen(r.ctx, all[0].ID, 0)
}

func (r *relay) prepareClaimed(id string) (seat.Prepared, error) {
	news, err := r.refresh(r.ctx)
	if err != nil {
		return seat.Prepared{}, err
	}
	l, err := ledger.Open(r.home, nil)
	if err != nil {
		return seat.Prepared{}, err
	}
	t, clone, err := seat.Claimed(l, r.Seat, id)
	if err != nil {
		return seat.Prepared{}, err
	}
	target := news.Targets[clone.Mirror.Name]
	if target == (mirror.Target{}) {
		return seat.Prepared{}, fault.NotYet.Errorf("the rig has yet to fetch project %s: try again once `gitrig up` has run", clone.Mirror.Name)
	}
	return r.prepare(r.ctx, clone.Seat, t, target)
}

const (
	followVerb  = "follow"
	followEvery = 2 * time.Second
)

// Follow makes the copies that a command in a seat on a node reads as new as the rig's own, and keeps them so until
// the command exits. Anywhere else it does nothing.
func Follow(ctx context.Context) error {
	if os.Getenv(Variable) == "" || !door.Confined() {
		return nil
	}
	conn, err := door.Await(ctx, door.Own(), followVerb, nil, nil)
	if err == nil {
		go func() { _, _ = io.Copy(io.Discard, conn) }()
	}
	return err
}

func (r *relay) follow(conn *door.Conn) {
	if _, err := r.refresh(r.ctx); conn.Answer(nil, err) != nil || err != nil {
		return
	}
	// Otherwise many commands at once would hold every place, and each wait for another.
	conn.StandAside()
	for {
		_ = conn.SetReadDeadline(time.Now().Add(followEvery))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		_, _ = r.refresh(r.ctx)
	}
}
