package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"gitrig/pkg/home"
)

// floors measures what no command can go below.
func floors(b *bench) {
	s := b.scratch()
	b.row("start an empty Go program", s.typical("empty"), "")
	b.row("start gitrig (version)", s.typical("gitrig", "version"), "")
	file := got(os.Create(s.path("synced")))
	defer file.Close()
	synced := repeat(51, func(int) cost {
		start := time.Now()
		got(file.WriteAt(make([]byte, 8192), 0))
		must(file.Sync())
		return cost{wall: time.Since(start)}
	})
	b.row("write 8 KB and sync it", brief(synced.wall)+" wall", "")
}

// hook measures the call that Claude Code waits for at each event. A listener here stands in for the runner.
func hook(b *bench) {
	s := b.scratch()
	socket := s.path("hook.sock")
	listener := got(net.Listen("unix", got(home.Socket(socket))))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	c := repeat(31, func(i int) cost {
		_, c, err := s.attempt(fmt.Sprintf(`{"hook_event_name": "Stop", "last_assistant_message": %q}`, body(i)), "gitrig", "hook", socket)
		must(err)
		return c
	})
	b.row("a hook call", c, goal(c.cpu < 5*time.Millisecond, "under 5 ms CPU"))
}
