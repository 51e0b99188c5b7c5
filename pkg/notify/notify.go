// Package notify sends each notice to the operator's command and webhook, and tries again until they take it.
package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/home"
	"gitrig/pkg/notice"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// longestPause is the most time between two tries at sending.
const longestPause = 15 * time.Minute

const (
	patience = 30 * time.Second
	// maxChars keeps a notice within what push services show as a message.
	maxChars = 1000
)

// Outbox is how far each channel has got. It outlives the tick in a plain file, so a restart repeats nothing.
type Outbox struct {
	Command Channel `json:"command"`
	Webhook Channel `json:"webhook"`
}

// Channel is one way to reach the operator.
type Channel struct {
	// Sent holds when each standing notice that has been sent was raised.
	Sent map[string]time.Time `json:"sent,omitempty"`
	// Failures counts those in a row, with Target the setting that they were of.
	Failures int       `json:"failures,omitempty"`
	Target   string    `json:"target,omitempty"`
	Problem  string    `json:"problem,omitempty"`
	Retry    time.Time `json:"retry,omitzero"`
}

func path(h home.Rig) string { return h.Private("outbox.json") }

// Load returns the rig's outbox. A missing or damaged one is empty: better twice than never.
func Load(h home.Rig) Outbox {
	outbox, _ := files.ReadJSON[Outbox](path(h))
	return outbox
}

// Due reports whether Send would try anything.
func (o Outbox) Due(settings rig.Notify, standing []notice.Notice) bool {
	return o.Command.due(settings.Command, standing) != nil || o.Webhook.due(settings.Webhook, standing) != nil
}

// Problems says which channels owe a notice and are failing.
func (o Outbox) Problems(settings rig.Notify, standing []notice.Notice) (problems []string) {
	describe := func(c Channel, key, target string) {
		if owed := len(c.owed(standing)); owed > 0 && c.Failures > 0 && c.Target == target {
			problems = append(problems, fmt.Sprintf("%s not sent, as notify.%s failed (%s); it is tried again at %s",
				text.Count(owed, "notice"), key, c.Problem, foreman.When(c.Retry, clock.Now().Local())))
		}
	}
	describe(o.Command, "command", settings.Command)
	describe(o.Webhook, "webhook", settings.Webhook)
	return problems
}

func (c Channel) owed(standing []notice.Notice) []notice.Notice {
	return slices.DeleteFunc(slices.Clone(standing), func(n notice.Notice) bool { return c.Sent[n.ID()].Equal(n.Raised) })
}

func (c Channel) due(target string, standing []notice.Notice) []notice.Notice {
	// A longer wait than any pause means that the clock was set back.
	if wait := c.Retry.Sub(clock.Now()); target == "" || target == c.Target && wait > 0 && wait <= longestPause {
		return nil
	}
	if owed := c.owed(standing); len(owed) > 0 {
		return owed
	}
	return nil
}

// Send tries what is due, and returns the outbox as it is then. A channel that fails waits ever longer, up to 15 minutes.
func (o Outbox) Send(ctx context.Context, h home.Rig, settings rig.Notify, standing []notice.Notice) (Outbox, error) {
	o.Webhook = o.Webhook.send(ctx, settings.Webhook, standing, func(ctx context.Context, n notice.Notice) error { return post(ctx, h, settings.Webhook, n) })
	o.Command = o.Command.send(ctx, settings.Command, standing, func(ctx context.Context, n notice.Notice) error { return run(ctx, h, settings.Command, n) })
	return o, files.WriteJSON(path(h), o)
}

func (c Channel) send(ctx context.Context, target string, standing []notice.Notice, deliver func(context.Context, notice.Notice) error) Channel {
	owed := c.due(target, standing)
	if owed == nil {
		return c
	}
	next := Channel{Sent: map[string]time.Time{}, Target: target}
	maps.Copy(next.Sent, c.Sent)
	maps.DeleteFunc(next.Sent, func(id string, _ time.Time) bool {
		return !slices.ContainsFunc(standing, func(n notice.Notice) bool { return n.ID() == id })
	})
	if target == c.Target {
		next.Failures = c.Failures
	}
	for i := range owed {
		// Each try starts one further on, so that a notice that is always refused holds up no other.
		n := owed[(i+c.Failures)%len(owed)]
		limited, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer within %s", patience))
		err := deliver(limited, n)
		cancel()
		if err != nil {
			next.Failures++
			next.Problem = text.Clip(text.Line(err.Error()), 200)
			next.Retry = clock.Now().Add(foreman.Backoff(next.Failures, 5*time.Second, longestPause))
			break
		}
		next.Sent[n.ID()], next.Failures = n.Raised, 0
	}
	return next
}

func wording(n notice.Notice) string { return text.Clip(text.Safe(n.Text), maxChars) }

// run gives the notice to a command as input and variables, never as part of its line.
func run(ctx context.Context, h home.Rig, command string, n notice.Notice) error {
	var output text.Head
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Stdin, cmd.Stderr = h.Live(), strings.NewReader(wording(n)+"\n"), &output
	cmd.Env = append(os.Environ(), "GITRIG_RIG="+h.Name, "GITRIG_NOTICE="+wording(n),
		"GITRIG_NOTICE_KIND="+string(n.Kind), "GITRIG_NOTICE_SUBJECT="+text.Line(n.Subject))
	if err := proc.Run(ctx, cmd, proc.NewMark()); err != nil {
		return fmt.Errorf("%w %s", err, text.Tail(output.String(), 1))
	}
	return nil
}

// post sends the notice as plain text with a title, which is the form that ntfy takes.
func post(ctx context.Context, h home.Rig, address string, n notice.Notice) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(wording(n)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("Title", text.Line("gitrig "+h.Name+": "+string(n.Kind)))
	// A redirect would turn the POST into a GET, which would then pass for a delivery.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	// The address is often the secret, so it stays out of what `status` shows.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode)
	}
	return nil
}
