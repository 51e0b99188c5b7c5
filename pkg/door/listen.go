package door

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"gitrig/pkg/home"
)

// maxCallers bounds what one seat can make the tick hold open. Further callers wait their turn.
const maxCallers = 32

// Listen opens the door at path, replacing a dead process's socket, and serves it until ctx ends.
// Each knock is served in a goroutine of its own, and its connection is closed afterwards.
func Listen(ctx context.Context, path string, serve func(*Conn, Knock)) error {
	name, err := home.Socket(path)
	if err != nil {
		return err
	}
	_ = os.Remove(path)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
	if err != nil {
		return err
	}
	// The next listener may already have taken the name by the time that this one closes.
	listener.SetUnlinkOnClose(false)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go accept(ctx, listener, maxCallers, func(conn *Conn) { conn.serveKnock(serve) })
	return nil
}

func accept(ctx context.Context, listener net.Listener, limit int, serve func(*Conn)) {
	callers := make(chan struct{}, limit)
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors
			continue
		}
		callers <- struct{}{}
		go func() {
			conn := NewConn(raw)
			conn.leave = sync.OnceFunc(func() { <-callers })
			defer conn.leave()
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			serve(conn)
		}()
	}
}

// StandAside stops counting an accepted connection among the door's callers, for one whose process will knock again.
func (c *Conn) StandAside() { c.leave() }

func (c *Conn) serveKnock(serve func(*Conn, Knock)) {
	var knock Knock
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	if err := c.Receive(&knock); err != nil {
		_ = c.Answer(nil, err)
		return
	}
	_ = c.SetReadDeadline(time.Time{})
	serve(c, knock)
}
