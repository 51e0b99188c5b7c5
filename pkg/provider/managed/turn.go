package managed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"gitrig/pkg/provider"
)

// maxSilentReconnects is how often in a row the stream may break with nothing new before the turn counts as failed.
const maxSilentReconnects = 5

// turn is one message and its reply. The session's history is the record of what was sent, so a runner that starts
// again, or a stream that breaks, neither repeats the message nor loses the reply.
type turn struct {
	events  *anthropic.BetaSessionEventService
	session string
	mark    string // ends the message, and finds it in the history
	spent   func(tokens int64)

	seen    map[string]bool
	sent    bool // the events since are this turn's
	ended   bool
	reply   string
	problem problem
	failure error
	tokens  int64
}

// problem is the last error that a session reported.
type problem struct{ Type, Message string }

// stoppage is a turn that ended with no answer.
type stoppage struct {
	how   string
	cause problem
}

func (s stoppage) Error() string { return strings.TrimSpace(s.how + ". " + s.cause.Message) }

// event is the little that matters of the API's many kinds of event, from the stream and the history alike.
type event struct {
	ID, Type   string
	Content    []struct{ Text string }
	Error      problem
	StopReason struct{ Type string } `json:"stop_reason"`
	Usage      struct {
		Input   int64 `json:"input_tokens"`
		Written int64 `json:"cache_creation_input_tokens"`
		Read    int64 `json:"cache_read_input_tokens"`
		Output  int64 `json:"output_tokens"`
	} `json:"model_usage"`
}

func (t *turn) run(ctx context.Context, prompt string) (string, error) {
	defer t.interrupt(ctx)
	for silent := 0; ; {
		known := len(t.seen)
		err := t.follow(ctx, prompt)
		if silent++; len(t.seen) > known {
			silent = 0
		}
		switch {
		case t.ended:
			return t.reply, t.failure
		case hasStatus(err, http.StatusNotFound, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden):
			t.ended = true
			return "", err
		case silent > maxSilentReconnects:
			return "", cmp.Or(err, errors.New("its stream keeps closing before the turn is over"))
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(time.Duration(silent) * time.Second):
		}
	}
}

// interruptPatience fits in the time that a seat is given to stop.
const interruptPatience = 1500 * time.Millisecond

// interrupt stops a turn that the seat is leaving, which would otherwise spend on unseen.
func (t *turn) interrupt(ctx context.Context) {
	if ctx.Err() == nil || t.ended {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), interruptPatience)
	defer cancel()
	_, _ = t.events.Send(ctx, t.session, anthropic.BetaSessionEventSendParams{
		Events: []anthropic.BetaManagedAgentsEventParamsUnion{{OfUserInterrupt: &anthropic.BetaManagedAgentsUserInterruptEventParams{}}},
	})
}

// follow opens the stream before it reads the history, so that no event falls between the two.
func (t *turn) follow(ctx context.Context, prompt string) error {
	stream := t.events.StreamEvents(ctx, t.session, anthropic.BetaSessionEventStreamParams{})
	defer stream.Close()
	if err := stream.Err(); err != nil {
		return err
	}
	history := t.events.ListAutoPaging(ctx, t.session, anthropic.BetaSessionEventListParams{Order: anthropic.BetaSessionEventListParamsOrderAsc})
	for history.Next() {
		t.take(history.Current().RawJSON())
	}
	if err := history.Err(); err != nil {
		return err
	}
	t.spent(t.tokens)
	if !t.sent && !t.ended {
		content := anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{OfText: &anthropic.BetaManagedAgentsTextBlockParam{Text: prompt + "\n\n" + t.mark}}
		message := &anthropic.BetaManagedAgentsUserMessageEventParams{Content: []anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{content}}
		// The history says whether a failed request arrived, so the SDK must not try it again.
		if _, err := t.events.Send(ctx, t.session, anthropic.BetaSessionEventSendParams{
			Events: []anthropic.BetaManagedAgentsEventParamsUnion{{OfUserMessage: message}},
		}, option.WithMaxRetries(0)); err != nil {
			return err
		}
		t.sent = true
	}
	for !t.ended && t.sent && stream.Next() {
		before := t.tokens
		if t.take(stream.Current().RawJSON()); t.tokens > before {
			t.spent(t.tokens)
		}
	}
	return stream.Err()
}

func (t *turn) take(raw string) {
	var e event
	// A kind of event that is new to us may use these keys otherwise.
	_ = json.Unmarshal([]byte(raw), &e)
	if t.ended || e.ID != "" && t.seen[e.ID] {
		return
	}
	t.seen[e.ID] = true
	var said strings.Builder
	for _, block := range e.Content {
		said.WriteString(block.Text)
	}
	switch {
	case e.Type == "session.status_terminated" || e.Type == "session.deleted":
		t.ended, t.failure = true, stoppage{"it was ended", t.problem}
	case e.Type == "user.message":
		t.sent = t.sent || strings.HasSuffix(said.String(), t.mark)
	case e.Type == "user.interrupt":
		// What was said so far is no answer, and the launch that heard it has counted it. The message is sent again.
		t.sent, t.reply, t.tokens = false, "", 0
	case !t.sent:
	case e.Type == "agent.message":
		t.reply = said.String()
	case e.Type == "span.model_request_end":
		t.tokens += provider.Tokens(e.Usage.Input+e.Usage.Written, e.Usage.Read, e.Usage.Output)
	case e.Type == "session.error":
		t.problem = e.Error
	case e.Type == "session.status_idle":
		if t.ended = true; e.StopReason.Type != "end_turn" || strings.TrimSpace(t.reply) == "" {
			t.failure = stoppage{fmt.Sprintf("it stopped (%s) with no answer", e.StopReason.Type), t.problem}
		}
	}
}
