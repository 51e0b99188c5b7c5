package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

const (
	// settle is how long the program must stay idle after a turn, as a queued prompt starts the next with no hook.
	settle = 200 * time.Millisecond
	// silence is that time for a turn that no hook has ended, and the wait for a failed turn's details.
	silence = 2 * time.Second
	// startPatience is how long a start may take before the screen is offered as evidence.
	startPatience = 30 * time.Second
)

// registry is the program's own record of a running session. It is right after an interrupt, which no hook reports.
type registry struct {
	Session    string `json:"sessionId"`
	Status     string `json:"status"`
	Since      int64  `json:"statusUpdatedAt"`
	WaitingFor string `json:"waitingFor"`
	Inbox      string `json:"messagingSocketPath"`
}

// turn is the current or last turn.
type turn struct {
	running     bool
	prompted    bool      // a prompt began it, not a command such as /compact
	end         *event    // its Stop or StopFailure, until the turn is settled
	quietSince  time.Time // when the program was first seen to have stopped working on it
	refused     bool      // the model's provider ended it, and the state says why
	interrupted bool
}

func (t turn) ending() bool { return t.end != nil || t.running && !t.quietSince.IsZero() }

// readRegistry keeps the last record if this one is caught half written.
func (s *session) readRegistry() {
	entries, _ := os.ReadDir(s.config.path("sessions"))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var r registry
		if data, err := os.ReadFile(s.config.path("sessions", entry.Name())); err == nil && decode(data, &r) && r.Session == s.id {
			s.registry = r
		}
	}
}

// observe works out the state from the hooks so far, the registry and the transcript.
func (s *session) observe(ctx context.Context) {
	s.readRegistry()
	if s.id == "" || s.registry.Status == "" {
		if clock.Now().Sub(s.started) > startPatience {
			s.Set(provider.Unknown, "claude has not started its session, and may show a dialog: "+s.AttachHint()+s.evidence(ctx))
		}
		return
	}
	s.Status.Gauges.Tokens += s.transcripts.catchUp(s.transcript)
	s.expirePrompts()
	switch status := s.registry.Status; {
	case status == "busy":
		s.turn = turn{running: true, prompted: s.turn.prompted, end: s.turn.end}
		s.Set(provider.Busy, "")
	case status == "waiting" && s.turn.end == nil && !s.turn.refused:
		// A routine prompt shows for a moment, before its hook has answered it.
		if s.turn.quietSince = (time.Time{}); len(s.prompts) > 0 || time.Since(time.UnixMilli(s.registry.Since)) > silence {
			s.Set(provider.Asking, s.question())
		} else if s.Status.State != provider.Asking {
			s.Set(provider.Busy, "")
		}
	case status != "idle" && status != "waiting":
		s.Set(provider.Unknown, fmt.Sprintf("claude reports the unfamiliar status %q: %s%s", status, s.AttachHint(), s.evidence(ctx)))
	case s.turn.running || s.turn.end != nil:
		s.settleTurn()
	case s.turn.refused:
	case !s.login.LoggedIn:
		s.Set(provider.LoggedOut, notLoggedIn)
	default:
		s.Set(provider.Idle, "")
	}
}

func (s *session) settleTurn() {
	if s.turn.quietSince.IsZero() {
		s.turn.quietSince = time.Now()
	}
	end, wait := s.turn.end, settle
	if end == nil || end.Name == stopFailure && s.transcripts.refusal == nil {
		wait = silence
	}
	if time.Since(s.turn.quietSince) < wait {
		return
	}
	s.dropPrompts()
	s.turn = turn{interrupted: end == nil && s.turn.prompted}
	s.Set(provider.Idle, "")
	if end != nil && end.Name == stopFailure {
		s.refuse(end, s.transcripts.refusal)
		s.turn.refused = s.Status.State != provider.Idle
	}
	s.transcripts.refusal = nil
}

// refuse turns a failed turn into a state. The transcript's row, which may be missing, tells a spent plan from a plain 429.
func (s *session) refuse(failure *event, details *row) {
	said := agent.Quote(cmp.Or(failure.LastWords, failure.Error))
	switch failure.Error {
	case "rate_limit":
		switch {
		case details != nil && details.Quota.Status == "rejected":
			s.Limit(provider.Spent, agent.Unix(details.Quota.Resets), said)
		case details == nil && s.FullUntil().After(clock.Now()):
			s.Limit(provider.Spent, time.Time{}, said)
		default:
			s.Limit(provider.Throttled, time.Time{}, said)
		}
	case "server_error", "overloaded":
		s.Limit(provider.Throttled, time.Time{}, said)
	case "billing_error":
		s.Limit(provider.NoCredit, time.Time{}, said+": add credit to the account")
	case "authentication_failed", "oauth_org_not_allowed":
		s.Set(provider.LoggedOut, "claude's login was refused ("+said+"): "+loginRemedy)
	case "max_output_tokens":
	default:
		s.Set(provider.Unknown, "the turn failed ("+said+"): "+s.AttachHint())
	}
}

func (s *session) evidence(ctx context.Context) string {
	if s.Terminal == nil {
		return ""
	}
	screen, err := s.Terminal.Screen(ctx)
	if err != nil {
		return ""
	}
	return "; the screen ends with: " + screen.LastWords(10)
}

// prompt is a permission dialog. Its hook call stays open beside it, and whichever is answered first decides.
type prompt struct {
	call   *event
	opened time.Time
	seen   bool // the registry has shown it
}

func newPrompt(call *event) prompt { return prompt{call: call, opened: clock.Now()} }

func decision(verdict object) object {
	return object{"hookSpecificOutput": object{"hookEventName": permissionRequest, "decision": verdict}}
}

func (s *session) question() string {
	if len(s.prompts) == 0 {
		return cmp.Or(s.registry.WaitingFor, "a dialog") + ": answer it with " + s.AttachHint()
	}
	call := s.prompts[len(s.prompts)-1].call
	subject := cmp.Or(call.ToolInput.Command, call.ToolInput.Path, call.ToolInput.URL)
	return s.Asks(call.Tool + " " + subject)
}

// expirePrompts forgets the prompts that a person has answered, and refuses those that no one has.
func (s *session) expirePrompts() {
	waiting := s.registry.Status == "waiting"
	var open []prompt
	for _, p := range s.prompts {
		switch {
		case p.seen && !waiting:
			p.call.answer(nil)
		case clock.Now().Sub(p.opened) > agent.PromptPatience:
			p.call.answer(decision(object{
				"behavior": "deny",
				"message": "No one was there to approve this. Do the work with plain commands inside your clone; " +
					"if it cannot be done without this permission, ask for it with `gitrig question ask`.",
			}))
		default:
			p.seen = waiting
			open = append(open, p)
		}
	}
	s.prompts = open
}

func (s *session) dropPrompts() {
	for _, p := range s.prompts {
		p.call.answer(nil)
	}
	s.prompts = nil
}

// exitedByItself reports whether a program gave up, as opposed to being killed.
func exitedByItself(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}
