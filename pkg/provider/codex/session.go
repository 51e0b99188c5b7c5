package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
	"gitrig/pkg/text"
)

// session is one run of the app server and the interface that is joined to it.
type session struct {
	*agent.Seat
	server      *server
	screen      *agent.Process // nil until the interface has started
	startScreen func() (*agent.Process, error)
	thread      string
	threads     map[string]*activity // the seat's own and those of its subagents
	inTurn      bool
	refused     bool      // the last turn failed, and the state says why
	noCredit    bool      // the last reading said that the credits are used up
	quietSince  time.Time // since when only commands that a turn left behind have been running
	prompts     []prompt
	delivery    delivery
	loginStamp  string
	noLogin     error // set while the server has none
}

// delivery is how far the pending message has got.
type delivery struct {
	sent, accepted bool
	deferred       bool      // the running turn takes no input, so it waits for the end of that
	freeSince      time.Time // since when the server could have taken it
}

func drive(ctx context.Context, seat *agent.Seat) error {
	config, err := configure(seat.Launch, seat.Instructions())
	if err != nil {
		return err
	}
	s := &session{Seat: seat, threads: map[string]*activity{}, loginStamp: agent.Stamp(userFile("auth.json"))}
	if s.server, err = startServer(ctx, config, s.Dir, s.handle); err != nil {
		return err
	}
	defer s.server.stop()
	if err := s.prepare(ctx, config); err != nil {
		return err
	}
	s.startScreen = func() (*agent.Process, error) {
		return agent.Start(ctx, s.Dir, []string{program.Name, "resume", s.thread, "--remote", s.server.address()}, config.env...)
	}
	s.show()
	err = s.follow(ctx)
	if s.screen != nil {
		err = cmp.Or(err, s.screen.Stop())
	}
	return err
}

// show starts the interface, which exits if it cannot look up the account. The seat then works without it, so that its
// first turn tells an expired login from a network that is down.
func (s *session) show() {
	switch {
	case s.noLogin != nil:
		_, _ = fmt.Println(s.noLogin)
	case s.screen == nil:
		s.server.request("account/read", object{}, func(m message) {
			var err error
			var status struct {
				Account       *struct{}
				RequiresLogin bool `json:"requiresOpenaiAuth"`
			}
			switch _ = json.Unmarshal(m.Result, &status); {
			case m.Error != nil:
				err = m.Error
			case status.RequiresLogin && status.Account == nil:
				s.noLogin = errors.New("codex's login has expired: " + loginRemedy)
				_, _ = fmt.Println(s.noLogin)
			case s.screen == nil:
				s.screen, err = s.startScreen()
			}
			if err != nil {
				_, _ = fmt.Printf("Codex's interface will open after a turn has succeeded: %s\n", agent.Quote(err.Error()))
			}
		})
	}
}

// prepare checks the login and the sandbox, and opens the thread. None of it asks the model.
func (s *session) prepare(ctx context.Context, c config) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	gauges := &s.Status.Gauges
	gauges.Version = s.server.version
	if gauges.Billing, err = s.server.billing(ctx); err != nil {
		return err
	}
	switch gauges.Billing {
	case "":
		s.noLogin = c.loggedOut()
		return nil
	case provider.Subscription:
		s.server.request("account/rateLimits/read", nil, func(m message) { s.readLimits(m.Result) })
	}
	if !s.Confined {
		if err := s.proveSandbox(ctx); err != nil {
			return err
		}
	}
	return s.open(ctx)
}

// proveSandbox runs a command as the model's would be run. Where the host forbids Codex's sandbox, every one would fail.
func (s *session) proveSandbox(ctx context.Context) error {
	var result struct {
		ExitCode int
		Stderr   string
	}
	script := `for dir; do test -w "$dir" || { echo "$dir is read-only" >&2; exit 1; }; done`
	err := s.server.call(ctx, "command/exec", object{"cwd": s.Dir, "command": append([]string{"/bin/sh", "-c", script, "sh"}, writable(s.Launch)...)}, &result)
	if refused, ok := errors.AsType[*refusal](err); ok {
		result.ExitCode, result.Stderr, err = -1, refused.Message, nil
	}
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("codex's sandbox cannot run this seat's commands (%s): on Linux, install bubblewrap and allow it user namespaces", agent.Quote(result.Stderr))
	}
	return err
}

func (s *session) open(ctx context.Context) error {
	var opened struct {
		Thread struct{ ID string }
		Model  string
	}
	// A project's own .codex/config.toml outranks the seat's, but not these.
	params := object{"cwd": s.Dir, "developerInstructions": s.Instructions()}
	params["approvalPolicy"], params["sandbox"] = guard(s.Launch)
	if s.Model != "" {
		params["model"] = s.Model
	}
	if s.Session != "" {
		params["threadId"], params["excludeTurns"] = s.Session, true
		err := s.server.call(ctx, "thread/resume", params, &opened)
		if err != nil {
			// The last launch's server may not yet have let go of the thread.
			time.Sleep(time.Second)
			err = s.server.call(ctx, "thread/resume", params, &opened)
		}
		if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
			return err
		}
		s.Status.Session, s.Status.Blank = opened.Thread.ID, err != nil
		delete(params, "threadId")
		delete(params, "excludeTurns")
	}
	if opened.Thread.ID == "" {
		if err := s.server.call(ctx, "thread/start", params, &opened); err != nil {
			return err
		}
	}
	s.thread, s.Status.Gauges.Model = opened.Thread.ID, opened.Model
	// A name saves the thread, so that the interface can join it before its first turn, and spares the model call for a title.
	return s.server.call(ctx, "thread/name/set", object{"threadId": s.thread, "name": s.Seat.Seat}, &struct{}{})
}

// follow runs until the server or the interface exits. It sets a timer only while something waits on time.
func (s *session) follow(ctx context.Context) error {
	for {
		s.expirePrompts()
		waiting := s.observe()
		s.deliver()
		s.Publish()
		var exited <-chan struct{}
		if s.screen != nil {
			exited = s.screen.Exited
		}
		var again <-chan time.Time
		if waiting || s.Status.Background || s.Pending != nil || len(s.prompts) > 0 || s.Status.State == provider.LoggedOut {
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-exited:
			return nil
		case <-s.server.exited:
			return s.server.lost()
		case m, open := <-s.server.incoming:
			if !open {
				return s.server.lost()
			}
			s.server.dispatch(m)
		case mail, open := <-s.Mail():
			s.Take(mail, open)
			s.delivery = delivery{}
		case <-again:
		}
		// The server reads the login when it starts.
		if s.Status.State == provider.LoggedOut && agent.Stamp(userFile("auth.json")) != s.loginStamp {
			return agent.ErrRelaunch
		}
	}
}

// observe works out the state, and reports whether any thread waits for a person.
func (s *session) observe() (waiting bool) {
	var busy, asking bool
	for _, thread := range s.threads {
		busy = busy || thread.active
		// A thread says that it waits just before its request says what for.
		if !thread.waitingSince.IsZero() {
			waiting, asking = true, asking || time.Since(thread.waitingSince) > time.Second
		}
	}
	left := s.leftRunning(busy || s.inTurn)
	switch {
	case s.noLogin != nil:
		s.Set(provider.LoggedOut, s.noLogin.Error())
	case len(s.prompts) > 0:
		s.Set(provider.Asking, s.Asks(s.prompts[0].subject))
	case asking:
		s.Set(provider.Asking, "a question: answer it with "+s.AttachHint())
	case s.refused:
	case busy || s.inTurn:
		s.Set(provider.Busy, "")
	case left != "":
		s.Set(provider.Busy, fmt.Sprintf("its turn is over, and left a command running, which is ended after %s: %s", text.Age(backgroundPatience), agent.Quote(left)))
		s.Status.Background = true
	default:
		s.Set(provider.Idle, "")
	}
	return waiting
}

// backgroundPatience is how long commands may run on after their turn. A server would never end by itself.
const backgroundPatience = 20 * time.Minute

// leftRunning returns one of the commands that have outlived the last turn, and ends them once their time is up.
func (s *session) leftRunning(working bool) string {
	var left []string
	for _, thread := range s.threads {
		left = slices.AppendSeq(left, maps.Values(thread.commands))
	}
	if working || len(left) == 0 {
		s.quietSince = time.Time{}
		return ""
	}
	if s.quietSince.IsZero() {
		s.quietSince = clock.Now()
	}
	if clock.Now().Sub(s.quietSince) > backgroundPatience {
		s.quietSince = time.Time{}
		for id, thread := range s.threads {
			s.server.request("thread/backgroundTerminals/clean", object{"threadId": id}, func(message) { clear(thread.commands) })
		}
	}
	return slices.Min(left)
}

// deliver starts a turn with the pending message, or adds it to the one that runs.
func (s *session) deliver() {
	d := &s.delivery
	switch {
	case s.Pending == nil:
	case s.noLogin != nil:
		s.Fail(s.noLogin.Error())
	case s.inTurn && (d.sent || d.deferred || s.refused) || s.Status.State == provider.Asking || d.sent && !d.accepted:
		d.freeSince = time.Now()
	case !d.sent:
		*d = delivery{sent: true}
		id := s.Pending.ID
		input := []object{{"type": "text", "text": s.Envelope(*s.Pending)}}
		s.server.request("turn/start", object{"threadId": s.thread, "clientUserMessageId": id, "input": input}, func(m message) {
			switch {
			case s.Pending == nil || s.Pending.ID != id:
			case m.Error == nil:
				d.accepted, d.freeSince = true, time.Now()
			case s.inTurn:
				*d = delivery{deferred: true}
			default:
				s.Fail("codex refused the message: " + m.Error.Message)
			}
		})
	case time.Since(d.freeSince) > agent.ReceiptPatience:
		s.Fail("codex ended its turn without reading the message")
	}
}

// prompt is a request for approval. The interface shows it too, and whichever answers first decides.
type prompt struct {
	id      json.RawMessage
	subject string
	refusal object
	opened  time.Time
}

func (s *session) expirePrompts() {
	s.prompts = slices.DeleteFunc(s.prompts, func(p prompt) bool {
		expired := clock.Now().Sub(p.opened) > agent.PromptPatience
		if expired {
			s.server.send(object{"id": p.id, "result": p.refusal})
		}
		return expired
	})
}
