// Package providers holds every provider to the same behaviour. The real agents take part under the tag "real".
package providers

import (
	"fmt"
	"strings"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
)

type cases = map[string]func(*seat)

func run(t *testing.T, tests cases, providers ...string) {
	for _, name := range providers {
		for title, test := range tests {
			t.Run(name+" "+title, func(t *testing.T) { test(newSeat(t, name)) })
		}
	}
}

var contract = cases{"takes mail": takesMail, "works and stops": worksAndStops}

func TestCommandContract(t *testing.T) { run(t, contract, "command") }

func takesMail(s *seat) {
	s.start(provider.Idle)
	if heard := s.heard(); len(heard) > 0 {
		s.Fatalf("a turn ran before any mail: %.200q", heard)
	}
	var awkward strings.Builder
	awkward.WriteString("/clear\n!touch shell\n")
	for i := 0; awkward.Len() < 20<<10; i++ {
		fmt.Fprintf(&awkward, "%d\t'single' \"double\" `tick` $HOME $(id) \\ ; é😀\u202e <a&b> @README \x1b[31m\x1b[201~\r\n", i)
	}
	awkward.WriteString("ends in a backslash \\\n\n")
	texts := []string{awkward.String(), "same again", "same again"}
	for _, text := range texts {
		s.tell(text, provider.Idle)
	}
	s.heardOnce(texts[0])
	if n := strings.Count(strings.Join(s.heard(), "\x00"), texts[1]); n != 2 {
		s.Errorf("two messages with one text arrived %d times", n)
	}
	if got := s.shell("git -C clone status --porcelain --ignored"); got != "" {
		s.Errorf("the work tree holds %s", got)
	}
}

// hold is a command that runs until release.
const hold = `%run{sh -c 'env >started; until test -e released; do sleep 0.1; done'}`

func (s *seat) awaitHold() {
	s.Helper()
	s.await("the command to start", func() bool { return files.Exists(s.path("clone", "started")) })
	s.awaitState(provider.Busy)
}

func worksAndStops(s *seat) {
	s.start(provider.Idle)
	id := s.offer(provider.Message{Text: hold})
	s.awaitHold()
	before := len(s.history())
	s.write("clone/released", "")
	s.awaitStatus("the end of the turn", func(status provider.Status) bool { return status.State == provider.Idle && status.Acknowledged == id })
	for _, status := range s.history()[:before] {
		if status.Acknowledged == id && status.State == provider.Idle {
			s.Error("it was idle in mid-turn")
		}
	}
	if env := s.shell("cat clone/started"); strings.Contains(env, "\nTMUX=") || !strings.Contains(env, s.path(".bin")) {
		s.Errorf("its commands must keep PATH, and not know the rig's tmux server:\n%s", env)
	}

	s.shell("rm clone/started clone/released")
	s.offer(provider.Message{Text: hold})
	s.awaitHold()
	s.must(s.conn.Close())
	s.awaitExit()
}

func TestCommand(t *testing.T) {
	run(t, cases{
		"reports a failure and goes on": func(s *seat) {
			s.start(provider.Idle)
			id := s.offer(provider.Message{Text: "%run{exit 3}"})
			status := s.awaitStatus("a failure", func(status provider.Status) bool { return status.Failure != nil })
			if status.Failure.Message != id || !strings.Contains(status.Failure.Reason, "exit status 3") || status.Acknowledged != "" || status.State != provider.Idle {
				s.Fatalf("%+v, %+v", status, status.Failure)
			}
			if status := s.tell("next", provider.Idle); status.Failure != nil {
				s.Errorf("the failure stayed: %+v", status.Failure)
			}
		},
		"runs in the message's clone with its ticket": func(s *seat) {
			s.shell("mkdir other")
			s.start(provider.Idle)
			const note = `%run{echo "ticket $GITRIG_TICKET" >note}`
			id := s.offer(provider.Message{Text: note, Dir: s.path("other"), Ticket: "k3f9xq"})
			s.awaitStatus("the receipt", func(status provider.Status) bool { return status.Acknowledged == id })
			s.tell(note, provider.Idle)
			if got := s.shell("cat other/note clone/note"); got != "ticket k3f9xq\nticket \n" {
				s.Errorf("the notes are %q", got)
			}
		},
		"waits for no child and no reader": func(s *seat) {
			s.launch.Command = []string{"sh", "-c", "sleep 600 &"}
			s.start(provider.Idle)
			s.tell(strings.Repeat("unread ", 100000), provider.Idle)
		},
	}, "command")
}
