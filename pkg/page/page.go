// Package page starts, revives and stops the process that serves a rig's page in the background.
// What it serves is package web's.
package page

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

// BackgroundFlag makes `gitrig web` serve as the rig's page, and print no link.
const BackgroundFlag = "background"

// startLimit is how long the page gets to start listening.
const startLimit = 30 * time.Second

// record is the page that should be running. Once it is stopped, only its address is left.
type record struct {
	proc.ID
	Address string `json:"address"`
}

func recordPath(h home.Rig) string { return h.Private("page.json") }
func logPath(h home.Rig) string    { return h.Private("page.log") }

func lastRecord(h home.Rig) record {
	last, _ := files.ReadJSON[record](recordPath(h)) // with none, nothing runs
	return last
}

// LastPort returns the port that the page last had, or "0" if it has never run.
func LastPort(h home.Rig) string {
	address := lastRecord(h).Address
	return cmp.Or(address[strings.LastIndex(address, ":")+1:], "0")
}

// Become records this process as the rig's page.
func Become(h home.Rig, address string) error {
	return files.WriteJSON(recordPath(h), record{ID: proc.Of(os.Getpid()), Address: address})
}

// HandOver has the rig's present binary take over this process, and listen at the same ADDR:PORT.
func HandOver(h home.Rig, listen string) error {
	return syscall.Exec(h.Binary(), append(command(h).Args, "--listen", listen), os.Environ())
}

func command(h home.Rig) *exec.Cmd {
	return exec.Command(h.Binary(), "web", "--"+BackgroundFlag, "--rig", h.Name)
}

// Running returns the page's address, if it runs.
func Running(h home.Rig) (address string, running bool) {
	last := lastRecord(h)
	return last.Address, last.Alive()
}

// locked runs one start or stop at a time.
func locked(ctx context.Context, h home.Rig, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	unlock, err := files.Lock(ctx, h.Private("locks", "page"))
	if err != nil {
		return err
	}
	defer unlock()
	return do(ctx)
}

// Start runs the page with the rig's own binary, unless it runs already, and returns its address.
func Start(ctx context.Context, h home.Rig) (string, error) {
	if err := locked(ctx, h, func(ctx context.Context) error { return start(ctx, h) }); err != nil {
		return "", err
	}
	return lastRecord(h).Address, nil
}

// Revive starts the page again if it has ended without Stop. It calls died first, with the start of the page's log.
func Revive(ctx context.Context, h home.Rig, died func(log string)) error {
	dead := func() bool {
		last := lastRecord(h)
		return last.PID != 0 && !last.Alive()
	}
	if !dead() {
		return nil
	}
	return locked(ctx, h, func(ctx context.Context) error {
		if !dead() {
			return nil
		}
		log, _ := os.ReadFile(logPath(h))
		died(text.Clip(string(log), 2000))
		return start(ctx, h)
	})
}

func start(ctx context.Context, h home.Rig) error {
	if lastRecord(h).Alive() {
		return nil
	}
	log, err := os.Create(logPath(h))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := command(h)
	cmd.Dir, cmd.Stderr = "/", log
	if err := proc.Detach(cmd); err != nil {
		return err
	}
	started := proc.Of(cmd.Process.Pid)
	for ; started.Alive() && ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if lastRecord(h).Alive() {
			return nil
		}
	}
	proc.Family{Roots: []proc.ID{started}}.End(proc.Grace)
	output, _ := os.ReadFile(log.Name())
	return fmt.Errorf("it did not start listening: %s", text.Tail(string(output), 3))
}

// Stop ends the page, if it runs, and keeps Revive from starting it.
func Stop(h home.Rig) error {
	return locked(context.Background(), h, func(context.Context) error {
		last := lastRecord(h)
		if last.PID == 0 {
			return nil
		}
		proc.Family{Roots: []proc.ID{last.ID}}.End(proc.Grace)
		if files.WriteJSON(recordPath(h), record{Address: last.Address}) != nil {
			return os.Remove(recordPath(h)) // which works on a full disk too
		}
		return nil
	})
}
