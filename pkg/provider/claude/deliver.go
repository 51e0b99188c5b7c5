package claude

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
	"gitrig/pkg/text"
)

// maxPaste is the longest message that is pasted as it is. Claude Code folds longer pastes away.
const maxPaste = 700

// delivery is what has been tried for the pending message.
type delivery struct {
	posted, pasted bool
	freeSince      time.Time // since when the program could have taken the last copy
}

// deliver moves the pending message on: the inbox socket first, then a paste, then failure.
func (s *session) deliver(ctx context.Context) error {
	if s.Pending == nil || s.registry.Status == "" {
		return nil
	}
	d := &s.delivery
	if s.registry.Status == "waiting" && s.Status.State == provider.Limited {
		// The menu that follows a plan limit holds all mail, and no key is safe in it. A resumed session has no menu.
		return agent.ErrRelaunch
	}
	free := s.registry.Status == "idle" && !s.turn.running
	if !free {
		d.freeSince = time.Now()
	}
	// After Esc, Claude Code goes on with its work only for a typed prompt.
	if !d.posted && !d.pasted && free && s.turn.interrupted && s.paste(ctx) == nil {
		return nil
	}
	var postErr error
	if !d.posted && !d.pasted {
		if s.Status.State == provider.Asking || s.turn.ending() {
			return nil
		}
		postErr = s.post()
	}
	if !free || postErr == nil && time.Since(d.freeSince) < agent.ReceiptPatience {
		return nil
	}
	if d.pasted {
		s.Fail("claude did not take the message: " + s.AttachHint() + s.evidence(ctx))
	} else if err := s.paste(ctx); err != nil {
		s.Fail(fmt.Sprintf("claude's inbox did not take the message, and %v: %s", err, s.AttachHint()))
	}
	return nil
}

// sending notes that a copy is on its way. Once there are two, all but the first to arrive are turned away.
func (s *session) sending() {
	header := agent.Header(*s.Pending)
	s.copies[header] = copies{id: s.Pending.ID, sent: s.copies[header].sent + 1}
	s.delivery.freeSince = time.Now()
}

type copies struct {
	id      string
	sent    int
	arrived bool
}

func (s *session) post() error {
	conn, err := net.Dial("unix", s.registry.Inbox)
	if err != nil {
		return err
	}
	defer conn.Close()
	s.delivery.posted = true
	s.sending()
	_ = conn.SetDeadline(time.Now().Add(agent.ReceiptPatience))
	return json.NewEncoder(conn).Encode(object{"type": "user", "message": object{"role": "user", "content": s.Envelope(*s.Pending)}})
}

// paste types into an empty input box and nowhere else. Text that typing could alter is replaced by a pointer to a file.
func (s *session) paste(ctx context.Context) error {
	if s.Terminal == nil {
		return errors.New("this seat cannot be typed into")
	}
	screen, err := s.Terminal.Screen(ctx)
	if err != nil {
		return err
	}
	if !emptyInput(screen) {
		return errors.New("its screen shows a draft or a dialog")
	}
	typed := s.Envelope(*s.Pending)
	if len(typed) > maxPaste || typed != text.Safe(typed) || strings.Contains(typed, "\t") {
		if typed, err = s.pointer(); err != nil {
			return err
		}
	}
	s.delivery.pasted = true
	s.sending()
	// A final "\" or "@name" would take the Enter for itself.
	return s.Terminal.Paste(ctx, typed+" [end]")
}

// emptyInput reports whether the cursor stands in an input box of one line that holds nothing.
func emptyInput(screen provider.Screen) bool {
	lines, y := strings.Split(screen.Text, "\n"), screen.CursorY
	return screen.CursorX == 2 && y > 0 && y+1 < len(lines) && strings.TrimSpace(lines[y]) == "❯" &&
		strings.HasPrefix(lines[y-1], "──") && strings.HasPrefix(lines[y+1], "──")
}

// pointer saves the pending message's text and returns a prompt that leads to it.
func (s *session) pointer() (string, error) {
	path := s.config.path("mail", fmt.Sprintf("%.6x.txt", sha256.Sum256([]byte(s.Pending.ID))))
	message := *s.Pending
	message.Text = "Read the file " + path + " and act on it: it holds the exact text of this message."
	return s.Envelope(message), files.Write(path, []byte(s.Pending.Text), 0o600)
}

// receive takes a submitted prompt as the start of a turn, and as the receipt of the message that it carries.
func (s *session) receive(e *event) (reply object) {
	for header, c := range s.copies {
		if c.arrived && strings.HasPrefix(e.Prompt, header) {
			return object{"decision": "block", "reason": "gitrig has already delivered this message."}
		}
	}
	s.turn, s.transcripts.refusal, s.Status.Session = turn{running: true, prompted: true}, nil, e.Session
	s.Set(provider.Busy, "")
	for header, c := range s.copies {
		if !strings.Contains(e.Prompt, header) {
			continue
		}
		if s.Pending == nil {
			s.Status.Acknowledged = c.id // it arrived after all, so it must not be offered again
		}
		if s.copies[header] = (copies{arrived: true}); c.sent == 1 {
			delete(s.copies, header)
		}
	}
	if s.Pending == nil || !strings.Contains(e.Prompt, agent.Header(*s.Pending)) {
		return nil
	}
	// Claude Code escapes its own tags in a message.
	if !s.delivery.pasted && !strings.Contains(e.Prompt, s.Pending.Text) {
		if pointer, err := s.pointer(); err == nil {
			reply = object{"hookSpecificOutput": object{"hookEventName": promptSubmit, "additionalContext": pointer}}
		}
	}
	s.Acknowledge()
	return reply
}
