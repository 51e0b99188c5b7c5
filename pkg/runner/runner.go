// Package runner is the command of a seat's pane. It drives the agent, reports to the tick, and outlives the tick.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
)

// Command is the hidden command that runs a runner. Its arguments are the seat's door and the launch's mark.
const Command = "run-seat"

// The calls that a runner makes at its door.
const (
	// JoinVerb sends the mark and gets a Start. Reports then flow one way and messages the other.
	JoinVerb   = "join"
	ScreenVerb = "screen"
	PasteVerb  = "paste"
)

// Report is a runner's whole state, so a tick that missed some needs only the last.
type Report struct {
	Status provider.Status `json:"status"`
	// Offers counts the messages received on this connection, and Taking names one that is with the agent.
	// Together they tell the tick whether its last offer is still open.
	Offers int    `json:"offers"`
	Taking string `json:"taking,omitempty"`
	// Exit says why the agent ended. It is the last report.
	Exit string `json:"exit,omitempty"`
}

type runner struct {
	door string
	mark proc.Mark
	mail chan provider.Message
	// receipt is the file that remembers the last acknowledgement, in case the runner and the tick die together.
	receipt string

	mu     sync.Mutex
	conn   *door.Conn
	report Report
}

// Run runs the seat's agent until it exits, the pane closes, or the tick says that another launch has the seat.
func Run(doorPath string, mark proc.Mark) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Keys typed at the pane are for the agent.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGQUIT)
	ctx, fence := context.WithCancelCause(ctx)
	defer fence(nil)
	proc.AdoptOrphans(ctx)
	defer proc.Family{Roots: []proc.ID{proc.Of(os.Getpid())}}.End(proc.Grace)

	r := &runner{door: cmp.Or(door.Own(), doorPath), mark: mark, mail: make(chan provider.Message, 1)}
	conn, start, err := r.join(ctx)
	if err != nil {
		return err
	}
	r.receipt = filepath.Join(start.Launch.AgentDir, "acknowledged")
	last, _ := os.ReadFile(r.receipt)
	r.report.Status = provider.Status{State: provider.Starting, Acknowledged: string(last)}
	go func() { fence(r.stayJoined(ctx, conn)) }()

	start.Launch.Terminal = terminal(r.door)
	err = seat.ProviderOf(start.Provider).Run(ctx, start.Launch, r.mail, r.observe)
	if err = errors.Join(context.Cause(ctx), err); err == nil {
		err = errors.New("the agent exited")
	}
	r.update(func() { r.report.Exit = err.Error() })
	return err
}

// join knocks until the tick answers. A refusal is final.
func (r *runner) join(ctx context.Context) (*door.Conn, Start, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		var start Start
		conn, err := door.Open(ctx, r.door, JoinVerb, r.mark, &start)
		if err == nil || fault.Is(err, fault.Refused) {
			return conn, start, err
		}
		if !files.Exists(filepath.Dir(r.door)) {
			return nil, start, fmt.Errorf("the rig has been deleted: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil, start, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (r *runner) stayJoined(ctx context.Context, conn *door.Conn) (err error) {
	for err == nil {
		r.update(func() { r.conn, r.report.Offers = conn, 0 })
		for {
			var message provider.Message
			if conn.Receive(&message) != nil {
				break
			}
			r.update(func() { r.take(message) })
		}
		_ = conn.Close()
		conn, _, err = r.join(ctx)
	}
	return err
}

// take passes a message to the agent, unless the agent has had it or is still on another.
func (r *runner) take(message provider.Message) {
	r.report.Offers++
	if r.report.Taking == "" && message.ID != r.report.Status.Acknowledged {
		r.report.Taking = message.ID
		r.mail <- message
	}
}

func (r *runner) observe(status provider.Status) {
	r.update(func() {
		before := r.report.Status
		if status.Acknowledged == "" {
			status.Acknowledged = before.Acknowledged
		}
		if status.Acknowledged != before.Acknowledged {
			_ = files.Write(r.receipt, []byte(status.Acknowledged), 0o600)
		}
		failed := status.Failure != nil && status.Failure.Message == r.report.Taking &&
			(before.Failure == nil || !before.Failure.At.Equal(status.Failure.At))
		if failed || status.Acknowledged == r.report.Taking {
			r.report.Taking = ""
		}
		r.report.Status = status
	})
}

// update changes the report and sends it. If the tick is away, it gets the report when it is back.
func (r *runner) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if r.conn == nil {
		return
	}
	_ = r.conn.SetWriteDeadline(time.Now().Add(5 * time.Second))
	if r.conn.Send(r.report) != nil {
		_ = r.conn.Close()
	}
}

// terminal reaches the seat's own pane through its door, as a confined seat cannot reach tmux.
type terminal string

func (t terminal) Screen(ctx context.Context) (screen provider.Screen, err error) {
	err = door.Call(ctx, string(t), ScreenVerb, nil, &screen)
	return screen, err
}

func (t terminal) Paste(ctx context.Context, text string) error {
	return door.Call(ctx, string(t), PasteVerb, text, nil)
}
