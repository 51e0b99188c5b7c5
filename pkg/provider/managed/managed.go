// Package managed runs a seat on Claude Managed Agents: each ticket is one hosted session, and its reply is
// recorded on the ticket. A session has no clone, so it suits work that ends in an answer and not in a commit.
package managed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/text"
)

const keyRemedy = "set ANTHROPIC_API_KEY where you run `gitrig up`"

// New returns the provider. It calls environment before each message, for a value whose JSON is the body that
// creates the seat's environment.
func New(environment func() (any, error)) provider.Account { return hosted{environment} }

type hosted struct{ environment func() (any, error) }

// Version is empty: there is no program to install.
func (hosted) Version(context.Context) (string, error) { return "", nil }

func (hosted) Login(context.Context) (string, error) {
	if os.Getenv("ANTHROPIC_API_KEY") == "" && os.Getenv("ANTHROPIC_AUTH_TOKEN") == "" {
		return "", errors.New("a managed seat is billed to an API key: " + keyRemedy)
	}
	return provider.APIKey, nil
}

func (hosted) Needs() provider.Needs {
	return provider.Needs{Variables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_MANAGED_AGENT_EGRESS_HOSTS"}}
}

func (h hosted) Run(ctx context.Context, launch provider.Launch, mail <-chan provider.Message, report func(provider.Status)) error {
	billing, err := h.Login(ctx)
	if err != nil {
		return err
	}
	if _, err := h.environment(); err != nil {
		return err
	}
	s := newSeat(launch, h.environment)
	status := provider.Status{State: provider.Idle, Gauges: provider.Gauges{Model: s.model, Billing: billing}}
	for {
		report(status)
		var message provider.Message
		select {
		case <-ctx.Done():
			return ctx.Err()
		case next, open := <-mail:
			if message = next; !open {
				return nil
			}
		}
		status.State, status.Reason, status.Failure, status.Limit = provider.Busy, "", nil, nil
		report(status)
		before := status.Gauges.Tokens
		err := s.deliver(ctx, message, func(tokens int64) {
			status.Gauges.Tokens = before + tokens
			report(status)
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if status.State = provider.Idle; err == nil {
			status.Acknowledged = message.ID
			continue
		}
		status.Failure = &provider.Failure{Message: message.ID, Reason: text.Clip(text.Line(err.Error()), 500), At: clock.Now()}
		if hasStatus(err, http.StatusUnauthorized) {
			return fmt.Errorf("the API refused the key: %s", keyRemedy)
		}
		if kind := limitOf(err); kind != "" {
			status.State, status.Reason, status.Limit = provider.Limited, status.Failure.Reason, &provider.Limit{Kind: kind, At: clock.Now()}
		}
	}
}

// limitOf returns the limit that ended a turn, if one did, so that the account waits and no ticket is blamed.
func limitOf(err error) provider.LimitKind {
	const overloaded = 529
	stopped, _ := errors.AsType[stoppage](err)
	switch {
	case stopped.cause.Type == "billing_error" || hasStatus(err, http.StatusPaymentRequired):
		return provider.NoCredit
	case stopped.cause.Type == "model_rate_limited_error" || stopped.cause.Type == "model_overloaded_error" || hasStatus(err, http.StatusTooManyRequests, overloaded):
		return provider.Throttled
	}
	return ""
}

// deliver runs one message's turn and records its reply. It tells spent the turn's tokens as they grow.
func (s *seat) deliver(ctx context.Context, message provider.Message, spent func(tokens int64)) error {
	session, err := s.session(ctx, message.Ticket)
	if err != nil {
		return err
	}
	t := &turn{events: &s.events, session: session, mark: "[message " + message.ID + "]", spent: spent, seen: map[string]bool{}}
	reply, err := t.run(ctx, message.Text)
	if err != nil {
		if t.ended {
			err = errors.Join(err, s.forget(message.Ticket))
		}
		return fmt.Errorf("hosted session %s: %w", session, err)
	}
	fmt.Printf("%s\n\n", text.Safe(reply))
	if message.Ticket == "" {
		return nil
	}
	// A seat that is not building the ticket can still leave its answer there.
	if err = s.tell(ctx, "close", message.Ticket, reply); err != nil {
		err = s.tell(ctx, "note", message.Ticket, reply)
	}
	return err
}

// tell runs a ticket command as the seat, which is how every other agent changes a ticket too.
func (s *seat) tell(ctx context.Context, verb, ticket, reply string) error {
	var stderr strings.Builder
	cmd := provider.Command(ctx, s.launch.Dir, []string{s.launch.Binary, "ticket", verb, ticket, "-"})
	cmd.Stdin, cmd.Stderr = strings.NewReader(reply), &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("recording the reply on %s: %w: %s", ticket, err, stderr.String())
	}
	return nil
}
