package web

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
	"gitrig/pkg/text"
)

// BackgroundFlag makes `gitrig web` call ServeInBackground, and print no link.
const BackgroundFlag = "background"

// startLimit is how long the page gets to start listening.
const startLimit = 30 * time.Second

// record is the page that runs in the background.
type record struct {
	proc.ID
	Address string `json:"address"`
}

// port is "0" if the page has never run.
func (r record) port() string { return cmp.Or(r.Address[strings.LastIndex(r.Address, ":")+1:], "0") }

func recordPath(h home.Rig) string { return h.Private("page.json") }

func lastRecord(h home.Rig) record {
	last, _ := files.ReadJSON[record](recordPath(h)) // with none, nothing runs
	return last
}

// ServeInBackground serves as the rig's page, which Running and Stop find. When the rig's binary is replaced,
// as by an upgrade, the new one takes over this process and its address.
func (s *Server) ServeInBackground(ctx context.Context) error {
	started, err := os.Stat(s.home.Binary())
	if err == nil {
		err = files.WriteJSON(recordPath(s.home), record{ID: proc.Of(os.Getpid()), Address: s.Address()})
	}
	if err != nil {
		return err
	}
	replaced := false
	err = s.serveWhile(ctx, func() bool {
		binary, err := os.Stat(s.home.Binary())
		replaced = err == nil && !os.SameFile(started, binary)
		return s.home.Exists() && !replaced
	})
	if err != nil || !replaced || ctx.Err() != nil {
		return err
	}
	return syscall.Exec(s.home.Binary(), append(backgroundCommand(s.home).Args, "--listen", s.bound.String()), os.Environ())
}

func backgroundCommand(h home.Rig) *exec.Cmd {
	return exec.Command(h.Binary(), "web", "--"+BackgroundFlag, "--rig", h.Name)
}

// Running returns the address of the page that runs in the background, if one does.
func Running(h home.Rig) (address string, running bool) {
	last := lastRecord(h)
	return last.Address, last.Alive()
}

// Start runs the page in the background with the rig's own binary, unless it runs already, and returns its address.
func Start(ctx context.Context, h home.Rig) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	unlock, err := files.Lock(ctx, h.Private("locks", "page"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if address, running := Running(h); running {
		return address, nil
	}
	log, err := os.Create(h.Private("page.log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := backgroundCommand(h)
	cmd.Dir, cmd.Stderr = "/", log
	if err := proc.Detach(cmd); err != nil {
		return "", err
	}
	page := proc.Of(cmd.Process.Pid)
	for ; page.Alive() && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if address, running := Running(h); running {
			return address, nil
		}
	}
	proc.Family{Roots: []proc.ID{page}}.End(proc.Grace)
	output, _ := os.ReadFile(log.Name())
	return "", fmt.Errorf("it did not start listening: %s", text.Tail(string(output), 3))
}

// Stop ends the page that runs in the background, if one does.
func Stop(h home.Rig) {
	if last := lastRecord(h); last.Alive() {
		proc.Family{Roots: []proc.ID{last.ID}}.End(proc.Grace)
	}
}
