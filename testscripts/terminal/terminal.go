// Package terminal gives scripts a real terminal, a pane of a private tmux server, to drive as a person would.
package terminal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
)

// Verbs returns the commands that drive the terminal:
//
//	launch WxH PROGRAM [ARG...]   start it, in place of any earlier one
//	press KEY...                  keys as tmux names them; follow Escape with a see, or it reads as Alt
//	type TEXT, paste FILE
//	[!] see [-styled] PATTERN     wait until the screen matches, or no longer does
//	click PATTERN                 click the start of the first match
//	wheel up|down PATTERN
//	clipboard TEXT                wait until the program has copied this
//	resize WxH
//	background COLOUR             what the terminal reports from the next launch on
//	crash                         end the program with SIGKILL
//	ended STATUS                  wait until it has exited so
func Verbs() harness.Verbs {
	verbs := harness.Verbs{"see": see}
	for name, verb := range map[string]func(terminal, []string){
		"launch": terminal.launch, "click": terminal.click, "wheel": terminal.wheel, "resize": terminal.resize, "crash": terminal.crash,
		"press": func(t terminal, keys []string) { t.tmux(append([]string{"send-keys", "--"}, keys...)...) },
		"type":  func(t terminal, args []string) { t.tmux("send-keys", "-l", "--", args[0]) },
		"paste": func(t terminal, args []string) {
			t.tmux("load-buffer", t.MkAbs(args[0]), ";", "paste-buffer", "-p", "-d")
		},
		"background": func(t terminal, args []string) { t.Setenv(backgroundVariable, args[0]) },
		"clipboard": func(t terminal, args []string) {
			t.await("^"+regexp.QuoteMeta(args[0])+`\z`, true, "if-shell", "-F", "#{buffer_name}", "show-buffer")
			t.tmux("delete-buffer")
		},
		"ended": func(t terminal, args []string) {
			// tmux can miss a child's exit while it updates utmp. The exit of any other child makes it look again.
			t.await("^1 "+args[0]+"$", true, "run-shell", "true", ";", "display-message", "-p", "#{pane_dead} #{pane_dead_status}")
		},
	} {
		verbs[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			verb(terminal{ts}, args)
		}
	}
	return verbs
}

const (
	socketVariable     = "TERMINAL_SOCKET"
	backgroundVariable = "TERMINAL_BACKGROUND"
)

type terminal struct{ *testscript.TestScript }

func (t terminal) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-S", t.Getenv(socketVariable)}, args...)...)
	cmd.Env = []string{"PATH=" + t.Getenv("PATH"), "LANG=C.UTF-8"} // a new pane gets its client's PATH
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

func (t terminal) launch(args []string) {
	if t.Getenv(socketVariable) == "" {
		// A socket's path must be short, which the script's own directory may not be.
		dir, err := os.MkdirTemp("", "term")
		t.Check(err)
		socket := filepath.Join(dir, "s")
		t.Setenv(socketVariable, socket)
		t.Defer(func() {
			_ = exec.Command("tmux", "-S", socket, "kill-server").Run()
			_ = os.RemoveAll(dir)
		})
		// Started through the script, the server has the script's environment and no other.
		t.Check(t.Exec("tmux", "-u", "-S", socket, "-f", os.DevNull, "start-server", ";", "set", "-g", "default-terminal", "tmux-256color", ";",
			"set", "-g", "set-clipboard", "on", ";", "set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";",
			"new-session", "-d", "cat"))
	}
	if colour := t.Getenv(backgroundVariable); colour != "" {
		t.tmux("set", "-g", "window-style", "bg="+colour)
	}
	t.resize(args)
	t.tmux(append([]string{"respawn-pane", "-k", "-c", t.MkAbs("."), "--", "env"}, args[1:]...)...)
}

func (t terminal) resize(args []string) {
	w, h, _ := strings.Cut(args[0], "x")
	t.tmux("resize-window", "-x", w, "-y", h)
}

func (t terminal) crash([]string) {
	pid, err := strconv.Atoi(strings.TrimSpace(t.tmux("display-message", "-p", "#{pane_pid}")))
	t.Check(err)
	t.Check(syscall.Kill(pid, syscall.SIGKILL))
	t.await("^1", true, "display-message", "-p", "#{pane_dead}")
}

// await repeats a tmux command until its output matches or does not. It returns the output before the match.
func (t terminal) await(pattern string, want bool, args ...string) string {
	compiled, err := regexp.Compile("(?m)" + pattern)
	t.Check(err)
	deadline := time.Now().Add(harness.Patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		out := t.tmux(args...)
		if match := compiled.FindStringIndex(out); (match != nil) == want {
			_, _ = fmt.Fprint(t.Stdout(), out)
			return out[:append(match, 0)[0]]
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up on %q being there: %t\n%s", pattern, want, out)
		}
		time.Sleep(pause)
	}
}

func see(ts *testscript.TestScript, negated bool, args []string) {
	capture := []string{"capture-pane", "-p"}
	if args[0] == "-styled" {
		capture, args = append(capture, "-e"), args[1:]
	}
	terminal{ts}.await(args[0], !negated, capture...)
}

// mouse sends a report in the SGR form, for the cell at which a pattern starts.
func (t terminal) mouse(button int, pattern string, release bool) {
	before := t.await(pattern, true, "capture-pane", "-p")
	if flags := t.tmux("display-message", "-p", "#{mouse_any_flag}#{mouse_sgr_flag}"); flags != "11\n" {
		t.Fatalf("the program has not asked the terminal for the mouse")
	}
	report := fmt.Sprintf("\x1b[<%d;%d;%d", button, ansi.StringWidthWc(before[strings.LastIndexByte(before, '\n')+1:])+1, strings.Count(before, "\n")+1)
	keys := report + "M"
	if release {
		keys += report + "m"
	}
	t.tmux("send-keys", "-l", "--", keys)
}

func (t terminal) click(args []string) { t.mouse(0, args[0], true) }

func (t terminal) wheel(args []string) {
	t.mouse(map[string]int{"up": 64, "down": 65}[args[0]], args[1], false)
}
