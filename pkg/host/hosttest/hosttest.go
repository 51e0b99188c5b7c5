// Package hosttest holds every host to the same behaviour.
package hosttest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/host"
)

// Run tests the hosts that open makes. Each must be new, empty, and able to see this machine's files.
// killed is the exit code that they report after SIGKILL.
func Run(t *testing.T, killed int, open func(*testing.T) host.Host) {
	t.Setenv("HOSTTEST_STRAY", "leaked")
	for name, test := range map[string]func(fixture){
		"an unused host is empty":             unused,
		"arguments and variables arrive":      exactLaunch,
		"a dead pane keeps code and output":   deadPanes,
		"a paste arrives whole, then Enter":   paste,
		"many start at once":                  crowd,
		"a missing directory starts nothing":  missingDirectory,
		"a closed host can be started afresh": reopen,
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{T: t, host: open(t), dir: t.TempDir(), killed: killed}
			t.Cleanup(func() { f.must(f.host.Close(context.Background())) })
			test(f)
		})
	}
}

type fixture struct {
	*testing.T
	host   host.Host
	dir    string
	killed int
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) spec(name, script string) host.Spec {
	return host.Spec{Name: name, Dir: f.dir, Command: []string{"sh", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}}
}

func (f fixture) start(spec host.Spec) host.Pane {
	f.Helper()
	pane, err := f.host.Start(f.Context(), spec)
	f.must(err)
	return pane
}

func (f fixture) list() []host.Pane {
	f.Helper()
	panes, err := f.host.List(f.Context())
	f.must(err)
	return panes
}

func (f fixture) await(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting for %s; the panes are %+v", what, f.list())
		}
	}
}

func (f fixture) awaitExit(id string, code int) {
	f.Helper()
	f.await(fmt.Sprintf("%s to exit with %d", id, code), func() bool {
		return slices.ContainsFunc(f.list(), func(p host.Pane) bool { return p.ID == id && p.Dead && p.ExitCode == code })
	})
}

func (f fixture) awaitText(id, want string) {
	f.Helper()
	f.await(fmt.Sprintf("%s to show %q", id, want), func() bool {
		screen, err := f.host.Screen(f.Context(), id, 200)
		f.must(err)
		return strings.Contains(screen.Text, want)
	})
}

func (f fixture) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	return string(data)
}

func unused(f fixture) {
	if panes := f.list(); len(panes) != 0 {
		f.Fatalf("panes: %+v", panes)
	}
}

func exactLaunch(f fixture) {
	f.dir = filepath.Join(f.dir, "a #{pane_id} $dir;")
	f.must(os.Mkdir(f.dir, 0o700))
	awkward := []string{";", "ends;", `ends\;`, "", "-x", "~", "$HOME ${x}", "#{pid} #(true) ##", "a\nb\r\t\"'\\", "{", "é😀\xff", strings.Repeat("long ", 10000)}
	value := strings.Join(awkward, "|") + ";"
	spec := f.spec("a.b:c #d", `printf '%s\0' "$@" >args; printf %s "$VALUE" >value; env >env`)
	spec.Command = append(append(spec.Command, "sh"), awkward...)
	spec.Env = append(spec.Env, "VALUE="+value, "SHELL=/bin/sh")
	pane := f.start(spec)
	f.awaitExit(pane.ID, 0)
	if got := f.read("args"); got != strings.Join(awkward, "\x00")+"\x00" {
		f.Errorf("the arguments arrived as %.300q", got)
	}
	if got := f.read("value"); got != value {
		f.Errorf("the variable arrived as %.300q", got)
	}
	if env := f.read("env"); strings.Contains(env, "HOSTTEST_STRAY") || !strings.Contains(env, "SHELL=/bin/sh\n") {
		f.Errorf("the environment is not the one that was asked for: %.500q", env)
	}
	if got := f.list()[0].Name; got != spec.Name {
		f.Errorf("the name is %q", got)
	}

	alone := filepath.Join(f.dir, "one word;")
	f.must(os.WriteFile(alone, []byte("#!/bin/sh\nexit 9\n"), 0o700))
	f.awaitExit(f.start(host.Spec{Name: "alone", Dir: f.dir, Command: []string{alone}}).ID, 9)
}

func deadPanes(f fixture) {
	failed := f.start(f.spec("seat", "echo last words; seq 100; read line; exit 7"))
	killed := f.start(f.spec("seat-2", "kill -9 $$"))
	f.awaitText(failed.ID, "100")
	f.must(f.host.Paste(f.Context(), failed.ID, "go"))
	f.awaitExit(failed.ID, 7)
	f.awaitExit(killed.ID, f.killed)
	f.awaitText(failed.ID, "last words")
	if f.host.Paste(f.Context(), failed.ID, "anyone there?") == nil {
		f.Error("a paste into a dead pane succeeded")
	}
	for range 2 {
		f.must(f.host.Remove(f.Context(), failed.ID))
	}
	if panes := f.list(); len(panes) != 1 || panes[0].ID != killed.ID {
		f.Fatalf("after one removal: %+v", panes)
	}
	if _, err := f.host.Screen(f.Context(), failed.ID, 0); err == nil {
		f.Error("a removed pane has a screen")
	}
	if _, err := f.host.Attach(f.Context(), failed.ID); err == nil {
		f.Error("a removed pane can be attached")
	}
	f.must(f.host.Remove(f.Context(), killed.ID))
	unused(f)
}

func paste(f fixture) {
	content := strings.Repeat("line; \t$x #{pid} é\n", 1200)
	want := "\x1b[200~" + content + `\x1b[201~` + "\x1b[201~\r"
	pane := f.start(f.spec("reader", fmt.Sprintf(`stty raw -echo; printf '\033[?2004hready'; head -c %d >got`, len(want))))
	f.awaitText(pane.ID, "ready")
	screen, err := f.host.Screen(f.Context(), pane.ID, 0)
	f.must(err)
	if screen.CursorX != len("ready") || screen.CursorY != 0 {
		f.Errorf("the cursor is at %d,%d", screen.CursorX, screen.CursorY)
	}
	f.must(f.host.Paste(f.Context(), pane.ID, content+"\x1b[201~"))
	f.awaitExit(pane.ID, 0)
	if got := f.read("got"); got != want {
		f.Errorf("the paste arrived as %.40q…%q", got, got[max(0, len(got)-40):])
	}
}

func crowd(f fixture) {
	started := make([]host.Pane, 48)
	var group errgroup.Group
	for i := range started {
		group.Go(func() (err error) {
			spec := f.spec(fmt.Sprint("seat-", i), `exit "$CODE"`)
			spec.Env = append(spec.Env, fmt.Sprint("CODE=", i))
			started[i], err = f.host.Start(f.Context(), spec)
			return err
		})
	}
	f.must(group.Wait())
	f.await("each pane to exit with its own code", func() bool {
		panes := f.list()
		return len(panes) == len(started) && !slices.ContainsFunc(panes, func(p host.Pane) bool {
			return !p.Dead || p.ExitCode < 0 || p.ID != started[p.ExitCode].ID || p.Name != started[p.ExitCode].Name
		})
	})
}

func missingDirectory(f fixture) {
	spec := f.spec("lost", "true")
	spec.Dir = filepath.Join(f.dir, "gone")
	if _, err := f.host.Start(f.Context(), spec); err == nil {
		f.Error("it started")
	}
	unused(f)
}

func reopen(f fixture) {
	for range 3 {
		pane := f.start(f.spec("seat", "echo pid $$; exec cat"))
		f.awaitText(pane.ID, fmt.Sprintf("pid %d\n", pane.PID))
		f.must(f.host.Close(f.Context()))
		unused(f)
		f.must(f.host.Remove(f.Context(), pane.ID))
	}
}
