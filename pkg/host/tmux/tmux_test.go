package tmux_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gitrig/pkg/host"
	"gitrig/pkg/host/hosttest"
	"gitrig/pkg/host/tmux"
)

// open returns a host for a user whose own configuration would close every dead pane and leak a variable.
func open(t *testing.T) host.Host {
	dir, err := os.MkdirTemp("", "tmux")
	must(t, err)
	t.Setenv("HOME", dir)
	must(t, os.WriteFile(filepath.Join(dir, ".tmux.conf"), []byte("set-hook -g pane-died kill-pane\nsetenv -g HOSTTEST_STRAY conf\n"), 0o600))
	h := tmux.New(filepath.Join(dir, "sock"))
	t.Cleanup(func() {
		must(t, h.Close(context.Background()))
		must(t, os.RemoveAll(dir))
	})
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	killed := 137
	if version, _ := tmux.Version(t.Context()); strings.HasPrefix(version, "3.2") {
		killed = -1 // it does not tell the signal
	}
	hosttest.Run(t, killed, open)
}

func TestOnlyIDsAddressPanes(t *testing.T) {
	h := open(t)
	_, err := h.Start(t.Context(), host.Spec{Name: "seat", Dir: "/", Command: []string{"/bin/cat"}})
	must(t, err)
	for _, id := range []string{"", "seat", "0", "%", "%0 ; kill-server"} {
		if h.Remove(t.Context(), id) == nil || h.Paste(t.Context(), id, "x") == nil {
			t.Errorf("%q was taken for a pane", id)
		}
	}
}

func TestAttachFromInsideAnotherTmux(t *testing.T) {
	rig, users := open(t), open(t)
	seat, err := rig.Start(t.Context(), host.Spec{Name: "seat", Dir: "/", Command: []string{"/bin/sh", "-c", "echo at work; exec cat"}})
	must(t, err)
	attach, err := rig.Attach(t.Context(), seat.ID)
	must(t, err)
	window, err := users.Start(t.Context(), host.Spec{Name: "user", Dir: "/", Command: attach.Args, Env: attach.Env})
	must(t, err)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		screen, err := users.Screen(t.Context(), window.ID, 0)
		must(t, err)
		panes, err := rig.List(t.Context())
		must(t, err)
		if panes[0].Attached && strings.Contains(screen.Text, "at work") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%+v\n%s", panes, screen.Text)
		}
	}
}
