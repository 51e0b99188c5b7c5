package providers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/tmux"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/claude"
	"gitrig/pkg/provider/codex"
	"gitrig/pkg/provider/command"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

// TestMain lets the test binary be a pane's command, since a provider runs on its own process's terminal.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "seat" {
		if err := runSeat(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// runSeat takes a launch and then mail from the test's socket, and sends back each status.
func runSeat(name, testSocket, tmuxSocket string) error {
	conn, err := net.Dial("unix", testSocket)
	if err != nil {
		return err
	}
	in, out := json.NewDecoder(conn), json.NewEncoder(conn)
	var launch provider.Launch
	if err := in.Decode(&launch); err != nil {
		return err
	}
	launch.Terminal = terminal{tmux.New(tmuxSocket), os.Getenv("TMUX_PANE")}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	mail := make(chan provider.Message)
	go func() {
		defer cancel()
		for {
			var message provider.Message
			if in.Decode(&message) != nil {
				return
			}
			mail <- message
		}
	}()
	providers := map[string]provider.Provider{"claude": claude.New(), "codex": codex.New(), "command": command.New()}
	return providers[name].Run(ctx, launch, mail, func(status provider.Status) { _ = out.Encode(status) })
}

type terminal struct {
	host host.Host
	id   string
}

func (t terminal) Screen(ctx context.Context) (provider.Screen, error) {
	return t.host.Screen(ctx, t.id, 0)
}

func (t terminal) Paste(ctx context.Context, text string) error { return t.host.Paste(ctx, t.id, text) }

// seat is one provider in a pane, with a scratch user and a clone.
type seat struct {
	*testing.T
	name   string
	dir    string
	env    []string
	launch provider.Launch
	model  *mockmodel.Model // nil for a command seat

	tmuxSocket string
	host       host.Host
	pane       host.Pane
	process    proc.ID
	conn       net.Conn
	sent       int

	mu       sync.Mutex
	statuses []provider.Status
}

// script is a command seat's program. It keeps each message, and runs the command in %run{...} as the model would.
const script = `cat >"$0/message"; cp "$0/message" "$(mktemp "$0/got.XXXXXX")"; eval "$(sed -n 's/.*%run{\(.*\)}.*/\1/p' "$0/message")"`

func newSeat(t *testing.T, name string) *seat {
	t.Parallel()
	// The agents' guards let every seat write in /tmp, so the user's home must be elsewhere.
	dir, err := os.MkdirTemp("/var/tmp", "gitrig seat's (test), with a name that leaves far too little room for the path of a unix socket beneath it ")
	s := &seat{T: t, name: name, dir: dir}
	s.must(err)
	t.Cleanup(func() { mockmodel.Eventually(func() bool { return os.RemoveAll(dir) == nil }) })
	s.env = append(harness.Environ(t, dir), "GITRIG_CLOCK_FILE="+s.path("clock"))
	s.launch = provider.Launch{
		Seat: "build-a", Dir: s.path("clone"), AgentDir: s.path("agent"), Binary: harness.Binary(t),
		Command: []string{"sh", "-c", script, dir}, Guidance: "Mind the gap.",
	}
	s.shell("git init -q clone")
	if name != "command" {
		s.model = mockmodel.Start(t)
		s.model.Install(t, dir)
	}
	s.tmuxSocket, err = home.Socket(s.path("tmux"))
	s.must(err)
	s.host = tmux.New(s.tmuxSocket)
	t.Cleanup(func() {
		// An agent that is still exiting would write its directory again.
		if s.pane.PID != 0 {
			proc.Family{Roots: []proc.ID{s.process}}.End(proc.Grace)
		}
		s.must(s.host.Close(context.Background()))
		links, _ := filepath.Glob(filepath.Join(s.tmuxSocket, "..", "..", "*"))
		for _, link := range links {
			if target, _ := os.Readlink(link); strings.HasPrefix(target, dir) {
				s.must(os.Remove(link))
			}
		}
	})
	return s
}

func (s *seat) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *seat) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

func (s *seat) write(name, content string) {
	s.Helper()
	s.must(files.Write(s.path(name), []byte(content), 0o700))
}

func (s *seat) shell(script string, args ...string) string {
	s.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// start launches the provider and waits for one of the states.
func (s *seat) start(states ...provider.State) provider.Status {
	s.Helper()
	socket, err := home.Socket(s.path("test"))
	s.must(err)
	listener, err := net.Listen("unix", socket)
	s.must(err)
	defer listener.Close()
	self, err := os.Executable()
	s.must(err)
	s.pane, err = s.host.Start(s.Context(), host.Spec{Name: s.name, Dir: s.launch.Dir, Env: s.env, Command: []string{self, "seat", s.name, socket, s.tmuxSocket}})
	s.must(err)
	s.process = proc.Of(s.pane.PID)
	s.conn, err = listener.Accept()
	s.must(errors.Join(err, json.NewEncoder(s.conn).Encode(s.launch)))
	s.mu.Lock()
	s.statuses = []provider.Status{{}}
	s.mu.Unlock()
	go func(in *json.Decoder) {
		for {
			var status provider.Status
			if in.Decode(&status) != nil {
				return
			}
			s.mu.Lock()
			s.statuses = append(s.statuses, status)
			s.mu.Unlock()
		}
	}(json.NewDecoder(s.conn))
	return s.awaitState(states...)
}

func (s *seat) history() []provider.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.statuses)
}

func (s *seat) status() provider.Status {
	history := s.history()
	return history[len(history)-1]
}

func (s *seat) screen() string {
	screen, _ := s.host.Screen(s.Context(), s.pane.ID, 20)
	return screen.Text
}

func (s *seat) await(what string, condition func() bool) {
	s.Helper()
	if !mockmodel.Eventually(condition) {
		status, _ := json.Marshal(s.status())
		s.Fatalf("gave up waiting for %s\nstatus: %s\n%s", what, status, s.screen())
	}
}

func (s *seat) awaitStatus(what string, condition func(provider.Status) bool) (status provider.Status) {
	s.Helper()
	s.await(what, func() bool {
		status = s.status()
		return condition(status)
	})
	return status
}

func (s *seat) awaitState(states ...provider.State) provider.Status {
	s.Helper()
	return s.awaitStatus(fmt.Sprint(states), func(status provider.Status) bool { return slices.Contains(states, status.State) })
}

func (s *seat) awaitExit() {
	s.Helper()
	s.await("Run to return", func() bool {
		panes, err := s.host.List(s.Context())
		s.must(err)
		return slices.ContainsFunc(panes, func(p host.Pane) bool { return p.ID == s.pane.ID && p.Dead })
	})
}

func (s *seat) offer(message provider.Message) string {
	s.Helper()
	s.sent++
	message.ID, message.From = fmt.Sprint("m", s.sent), "operator"
	s.must(json.NewEncoder(s.conn).Encode(message))
	return message.ID
}

// tell sends text and waits until it is acknowledged and the seat is in that state.
func (s *seat) tell(text string, state provider.State) provider.Status {
	s.Helper()
	id := s.offer(provider.Message{Text: text})
	return s.awaitStatus(fmt.Sprintf("%s after %s", state, id), func(status provider.Status) bool {
		return status.Acknowledged == id && status.State == state
	})
}

// heard returns all the text that the agent has been given, each piece once.
func (s *seat) heard() (texts []string) {
	if s.model != nil {
		for _, request := range s.model.Requests() {
			texts = append(texts, request.Prompts...)
		}
		return texts
	}
	entries, err := os.ReadDir(s.dir)
	s.must(err)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "got.") {
			texts = append(texts, s.shell(`cat "$1"`, entry.Name()))
		}
	}
	return texts
}

func (s *seat) heardOnce(text string) {
	s.Helper()
	if n := strings.Count(strings.Join(s.heard(), "\x00"), text); n != 1 {
		s.Fatalf("the agent was given %.60q %d times", text, n)
	}
}
