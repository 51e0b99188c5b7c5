// Package agent holds what the providers of interactive agents share: the status, the message in hand and the relaunch.
package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/text"
)

const (
	// PromptPatience is how long a permission prompt waits for a person. Then it is refused, so that it cannot cost the night.
	PromptPatience = 2 * time.Minute
	// ReceiptPatience is how long an agent with nothing else to do may take to acknowledge a message.
	ReceiptPatience = 10 * time.Second
)

// ErrRelaunch asks Run to start the agent again in the same session.
var ErrRelaunch = errors.New("the agent must be started again")

// Seat is the state of one Provider.Run. One goroutine owns it.
type Seat struct {
	provider.Launch
	Status provider.Status
	// Pending is the message in hand, which is neither acknowledged nor failed.
	Pending *provider.Message

	mail      <-chan provider.Message
	report    func(provider.Status)
	published provider.Status
}

// Run calls drive, which runs the agent once, until it returns anything but ErrRelaunch.
func Run(ctx context.Context, launch provider.Launch, mail <-chan provider.Message, report func(provider.Status),
	drive func(context.Context, *Seat) error,
) error {
	seat := &Seat{Launch: launch, mail: mail, report: report}
	for {
		seat.Set(provider.Starting, "")
		seat.Publish()
		err := drive(ctx, seat)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, ErrRelaunch) {
			return err
		}
		if seat.Status.Session != "" {
			seat.Session = seat.Status.Session
		}
	}
}

// Mail yields the next message, and nothing while one is pending. Pass what it yields to Take.
func (s *Seat) Mail() <-chan provider.Message {
	if s.Pending != nil {
		return nil
	}
	return s.mail
}

// Take makes a message the pending one.
func (s *Seat) Take(message provider.Message, open bool) {
	if !open {
		s.mail = nil
		return
	}
	s.Pending, s.Status.Failure = &message, nil
}

// Acknowledge records that the agent took the pending message.
func (s *Seat) Acknowledge() { s.Status.Acknowledged, s.Pending = s.Pending.ID, nil }

// Fail gives up on the pending message, which the rig keeps and offers again.
func (s *Seat) Fail(reason string) {
	s.Status.Failure, s.Pending = &provider.Failure{Message: s.Pending.ID, Reason: brief(reason), At: clock.Now()}, nil
}

// Set changes the state to any but Limited.
func (s *Seat) Set(state provider.State, reason string) {
	s.Status.State, s.Status.Reason, s.Status.Limit, s.Status.Background = state, brief(reason), nil, false
}

// Limit changes the state to Limited. A spent allowance with no known reset takes that of the last full window.
func (s *Seat) Limit(kind provider.LimitKind, resets time.Time, reason string) {
	s.Set(provider.Limited, reason)
	if kind == provider.Spent && resets.IsZero() {
		resets = s.FullUntil()
	}
	s.Status.Limit = &provider.Limit{Kind: kind, At: clock.Now(), Resets: resets}
}

// FullUntil returns when the last of the full windows resets, or zero if none is full.
func (s *Seat) FullUntil() (resets time.Time) {
	for _, window := range s.Status.Gauges.Windows {
		if window.UsedPercent >= 100 && window.Resets.After(resets) {
			resets = window.Resets
		}
	}
	return resets
}

// Read keeps a reading in place of the last one for a window of that length.
func (s *Seat) Read(minutes int, usedPercent float64, resets int64) {
	windows := slices.DeleteFunc(slices.Clone(s.Status.Gauges.Windows), func(w provider.Window) bool { return w.Minutes == minutes })
	windows = append(windows, provider.Window{Minutes: minutes, UsedPercent: usedPercent, Resets: Unix(resets), ReadAt: clock.Now()})
	slices.SortFunc(windows, func(a, b provider.Window) int { return a.Minutes - b.Minutes })
	s.Status.Gauges.Windows = windows
}

// Publish reports the status if it has changed.
func (s *Seat) Publish() {
	if !reflect.DeepEqual(s.Status, s.published) {
		s.published = s.Status
		s.report(s.Status)
	}
}

// AttachHint tells the operator how to reach the seat.
func (s *Seat) AttachHint() string { return "`gitrig attach " + s.Seat + "`" }

// Header is the line that leads a message. Its id is what a receipt is matched by.
func Header(message provider.Message) string {
	return fmt.Sprintf("[gitrig message %s from %s]", text.Line(message.ID), text.Line(message.From))
}

// Envelope is a message as the agent gets it. The header keeps a leading "/" or "!" from acting as a command.
func (s *Seat) Envelope(message provider.Message) string {
	header := Header(message)
	if message.Dir != "" && message.Dir != s.Dir {
		header += " Work on this in " + message.Dir
	}
	return header + "\n" + message.Text
}

// Instructions is the seat's guidance, with what its agent must know of how it is driven.
func (s *Seat) Instructions() string {
	return s.Guidance + `

## How work reaches you

Your user runs this rig and gives you work through it. A prompt that begins with "[gitrig message" comes from the rig,
whichever way it arrives: act on it as your guidance says. No one watches this terminal, so a question asked here gets no
answer, and a request for permission wastes minutes and is then refused. Work inside your clone and the temporary directory.
`
}

// Unix turns an agent's count of seconds into a time. Zero stays unknown.
func Unix(seconds int64) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

func brief(reason string) string { return text.Clip(text.Line(reason), 500) }

// Quote shortens what an agent said, so that a remedy still fits after it.
func Quote(said string) string { return text.Clip(text.Line(said), 240) }

// Asks is the reason of a seat that shows a permission prompt.
func (s *Seat) Asks(subject string) string {
	return fmt.Sprintf("wants permission for %s: answer with %s, or it is refused after %s", Quote(subject), s.AttachHint(), text.Age(PromptPatience))
}
