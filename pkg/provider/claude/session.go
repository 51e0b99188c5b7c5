package claude

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// session is one run of the claude program.
type session struct {
	*agent.Seat
	config      config
	started     time.Time
	id          string // known from the first hook on
	transcript  string
	transcripts *transcripts
	reading     reading
	registry    registry
	turn        turn
	prompts     []prompt // the open permission prompts, oldest first
	delivery    delivery
	copies      map[string]copies // by header

	login        login
	loginStamp   string
	loginChecked time.Time
}

func drive(ctx context.Context, seat *agent.Seat) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	config, err := configure(seat.Launch, seat.Instructions())
	if err != nil {
		return err
	}
	s := &session{Seat: seat, config: config, transcripts: newTranscripts(), copies: map[string]copies{}}
	s.loginStamp, s.loginChecked = agent.Stamp(userFiles().credentials), time.Now()
	if s.login, err = config.login(ctx); err != nil {
		return err
	}
	s.Status.Gauges.Billing = config.billing(s.login)
	events, listener, err := listen(ctx, config.hookSocket())
	if err != nil {
		return err
	}
	defer listener.Close()
	resume := s.resumable()
	process, err := agent.Start(ctx, s.Dir, config.arguments(s.Launch, resume), config.environ()...)
	if err != nil {
		return err
	}
	s.started = clock.Now()
	err = s.follow(ctx, events, process.Exited)
	ended := process.Stop()
	s.dropPrompts()
	if err != nil {
		return err
	}
	// A transcript that Claude Code cannot load would fail every launch. If the blank session fails too, it stays on record.
	if resume != "" && s.id == "" && exitedByItself(ended) {
		s.Session, s.Status.Session, s.Status.Blank = "", "", true
		return agent.ErrRelaunch
	}
	return ended
}

// resumable returns the session that was asked for if it has a transcript.
func (s *session) resumable() string {
	if s.Session == "" {
		return ""
	}
	projects, _ := os.ReadDir(s.config.path("projects"))
	for _, project := range projects {
		path := s.config.path("projects", project.Name(), s.Session+".jsonl")
		if uuid.Validate(s.Session) == nil && agent.Stamp(path) != "" {
			s.transcripts.skip(path)
			return s.Session
		}
	}
	s.Status.Session, s.Status.Blank = "", true
	return ""
}

// follow runs until the program exits. Between hook calls it looks only while something is under way.
func (s *session) follow(ctx context.Context, events <-chan *event, exited <-chan struct{}) error {
	for {
		var again <-chan time.Time
		if pause := s.pause(); pause > 0 {
			again = time.After(pause)
		}
		select {
		case <-exited:
			return nil
		case message, open := <-s.Mail():
			s.Take(message, open)
			s.delivery = delivery{}
		case e := <-events:
			s.handle(e)
		case <-again:
		}
		s.observe(ctx)
		if s.Status.State == provider.LoggedOut && s.loginChanged(ctx) {
			return agent.ErrRelaunch
		}
		if err := s.deliver(ctx); err != nil {
			return err
		}
		s.Publish()
	}
}

// pause is the time until the next look, or zero if only an event can change anything.
func (s *session) pause() time.Duration {
	switch state := s.Status.State; {
	case state == provider.Starting || s.turn.ending():
		return 100 * time.Millisecond
	case state == provider.Busy || state == provider.Asking || s.Pending != nil:
		return 500 * time.Millisecond
	case state == provider.LoggedOut || state == provider.Unknown:
		return 2 * time.Second
	default:
		return 0
	}
}

func (s *session) handle(e *event) {
	var reply object
	switch e.Name {
	case sessionStart:
		s.id, s.transcript = e.Session, filepath.Clean(e.Transcript)
		switch e.Source {
		case "resume":
			s.Status.Session = e.Session
			s.transcripts.skip(s.transcript)
		case "clear":
			s.Status.Session = ""
			fallthrough
		case "compact":
			s.Status.Compactions++
			s.Status.Gauges.ContextTokens = 0
		}
	case promptSubmit:
		reply = s.receive(e)
	case permissionRequest:
		if e.Tool != "Bash" || !isRoutine(s.Launch, e.Dir, e.ToolInput.Command) {
			s.prompts = append(s.prompts, newPrompt(e))
			return
		}
		reply = decision(object{"behavior": "allow"})
	case stop, stopFailure:
		s.turn.end = e
	case statusLine:
		s.readGauges(e.payload)
	}
	e.answer(reply)
}

// loginChanged reports whether the user has logged in since the launch. A keychain has no file to watch, so now and then it asks.
func (s *session) loginChanged(ctx context.Context) bool {
	if agent.Stamp(userFiles().credentials) != s.loginStamp {
		return true
	}
	if time.Since(s.loginChecked) < time.Minute {
		return false
	}
	s.loginChecked = time.Now()
	now, err := s.config.login(ctx)
	return err == nil && now.LoggedIn && !now.same(s.login)
}
