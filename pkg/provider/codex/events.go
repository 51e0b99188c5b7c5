package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// activity is what one thread is doing.
type activity struct {
	active       bool
	waitingSince time.Time         // zero unless it waits for a person
	commands     map[string]string // those that run, by item; they can outlive the turn that started them
	tokens       int64             // its running total, which repeats when there is no new response
}

// params holds the fields of every notification and request that is read here.
type params struct {
	ThreadID string
	Thread   struct {
		ID, ParentThreadID, Model string
		Ephemeral                 bool
	}
	Status struct {
		Type        string
		ActiveFlags []string
	}
	Turn       struct{ Error *turnError }
	Item       struct{ ID, Type, ClientID, Command string }
	Error      *turnError
	WillRetry  bool
	TokenUsage struct {
		Total, Last        struct{ TotalTokens, InputTokens, CachedInputTokens, OutputTokens int64 }
		ModelContextWindow int64
	}
	ToModel         string
	Command, Reason string
	RequestID       json.RawMessage
}

func (s *session) activity(thread string) *activity {
	if s.threads[thread] == nil {
		s.threads[thread] = &activity{commands: map[string]string{}}
	}
	return s.threads[thread]
}

func (s *session) handle(m message) {
	var p params
	_ = json.Unmarshal(m.Params, &p) // a field whose type a new version changes costs only that field
	refuseWith := func(refusal object) {
		s.prompts = append(s.prompts, prompt{id: m.ID, subject: cmp.Or(p.Command, p.Reason, "a step outside its sandbox"), refusal: refusal, opened: clock.Now()})
	}
	if p.Item.Type == "commandExecution" {
		if commands := s.activity(p.ThreadID).commands; m.Method == "item/started" {
			commands[p.Item.ID] = p.Item.Command
		} else {
			delete(commands, p.Item.ID)
		}
	}
	switch m.Method {
	case "thread/started":
		if s.thread != "" && p.Thread.ID != s.thread && !p.Thread.Ephemeral && p.Thread.ParentThreadID == "" {
			s.switchTo(p.Thread.ID)
		}
	case "thread/status/changed":
		thread := s.activity(p.ThreadID)
		thread.active, thread.waitingSince = p.Status.Type == "active", time.Time{}
		if len(p.Status.ActiveFlags) > 0 {
			thread.waitingSince = time.Now()
		}
	case "thread/closed":
		delete(s.threads, p.ThreadID)
	case "thread/tokenUsage/updated":
		s.readUsage(p)
	case "account/rateLimits/updated":
		s.readLimits(m.Params)
	case "item/commandExecution/requestApproval", "item/fileChange/requestApproval":
		refuseWith(object{"decision": "decline"})
	case "item/permissions/requestApproval":
		refuseWith(object{"permissions": object{}})
	case "item/tool/requestUserInput":
		refuseWith(object{"answers": object{}})
	case "mcpServer/elicitation/request":
		refuseWith(object{"action": "decline"})
	case "serverRequest/resolved":
		s.prompts = slices.DeleteFunc(s.prompts, func(open prompt) bool { return bytes.Equal(open.id, p.RequestID) })
	default:
		if p.ThreadID == s.thread {
			s.handleOwn(m.Method, p)
		}
	}
}

// handleOwn follows the turns of the seat's own thread.
func (s *session) handleOwn(method string, p params) {
	switch method {
	case "turn/started":
		s.inTurn, s.refused = true, false
	case "item/completed":
		switch p.Item.Type {
		case "userMessage":
			s.Status.Session = s.thread
			if s.Pending != nil && p.Item.ClientID == s.Pending.ID {
				s.Acknowledge()
			}
		case "contextCompaction":
			s.Status.Compactions++
		}
	case "model/rerouted":
		s.Status.Gauges.Model = p.ToModel
	case "error":
		// Codex retries a refused login for several seconds, after it has already tried to renew it.
		if p.Error != nil && p.WillRetry {
			if _, status := p.Error.kind(); status == http.StatusUnauthorized {
				s.refuse(p.Error)
			}
		}
	case "turn/completed":
		s.inTurn, s.refused = false, false
		if p.Turn.Error != nil {
			s.refuse(p.Turn.Error)
		} else {
			s.show()
		}
	}
}

// switchTo follows a person who began a new conversation in the interface.
func (s *session) switchTo(thread string) {
	s.thread, s.inTurn, s.refused = thread, false, false
	s.Status.Session, s.Status.Gauges.ContextTokens = "", 0
	s.server.request("thread/name/set", object{"threadId": thread, "name": s.Seat.Seat}, func(message) {
		s.server.request("thread/resume", object{"threadId": thread, "excludeTurns": true}, func(message) { s.Status.Compactions++ })
	})
}

func (s *session) readUsage(p params) {
	usage, thread, gauges := p.TokenUsage, s.activity(p.ThreadID), &s.Status.Gauges
	// A resumed thread repeats its last usage while it is idle.
	if thread.active && usage.Total.TotalTokens != thread.tokens {
		gauges.Tokens += provider.Tokens(usage.Last.InputTokens-usage.Last.CachedInputTokens, usage.Last.CachedInputTokens, usage.Last.OutputTokens)
		if s.inTurn {
			s.refused = false
		}
	}
	thread.tokens = usage.Total.TotalTokens
	if s.thread == "" || p.ThreadID == s.thread {
		gauges.ContextTokens, gauges.ContextWindow = usage.Last.TotalTokens, usage.ModelContextWindow
	}
}

func (s *session) readLimits(data json.RawMessage) {
	type window struct {
		UsedPercent        float64
		WindowDurationMins int
		ResetsAt           int64
	}
	var reading struct {
		RateLimits struct {
			LimitID, RateLimitReachedType string
			Primary, Secondary            window
		}
	}
	// Other ids are the allowances of single models.
	if json.Unmarshal(data, &reading) != nil || cmp.Or(reading.RateLimits.LimitID, "codex") != "codex" {
		return
	}
	reached := reading.RateLimits.RateLimitReachedType
	s.noCredit = reached == "workspace_owner_credits_depleted" || reached == "workspace_member_credits_depleted"
	for _, w := range []window{reading.RateLimits.Primary, reading.RateLimits.Secondary} {
		if w.WindowDurationMins > 0 {
			s.Read(w.WindowDurationMins, w.UsedPercent, w.ResetsAt)
		}
	}
}

// turnError is why a turn failed.
type turnError struct {
	Message, AdditionalDetails string
	CodexErrorInfo             json.RawMessage
}

// kind reads CodexErrorInfo, which is a name, or an object whose one key is the name.
func (e *turnError) kind() (name string, httpStatus int) {
	var detailed map[string]struct{ HTTPStatusCode int }
	if json.Unmarshal(e.CodexErrorInfo, &name) != nil && json.Unmarshal(e.CodexErrorInfo, &detailed) == nil {
		for name, detail := range detailed {
			return name, detail.HTTPStatusCode
		}
	}
	return name, 0
}

var (
	outOfMoney = []string{"apiKeySpendLimitExceeded", "projectSpendLimitExceeded", "organizationSpendLimitExceeded"}
	passing    = []string{
		"rateLimitExceeded", "serverOverloaded", "internalServerError", "flexUnavailable", "policyCapacityUnavailable",
		"httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected", "responseTooManyFailedAttempts",
	}
)

// refuse turns a failed turn into a state.
func (s *session) refuse(e *turnError) {
	s.refused = true
	said := agent.Quote(cmp.Or(e.AdditionalDetails, e.Message))
	kind, status := e.kind()
	// Codex gives an empty balance the name of a spent plan. An API key has no plan, unless a full window says so.
	spent, hasPlan := kind == "usageLimitExceeded", s.Status.Gauges.Billing != provider.APIKey || !s.FullUntil().IsZero()
	switch {
	case kind == "unauthorized" || status == http.StatusUnauthorized:
		s.Set(provider.LoggedOut, "codex's login was refused ("+said+"): "+loginRemedy)
	case spent && hasPlan && !s.noCredit:
		s.Limit(provider.Spent, time.Time{}, said)
	case spent || slices.Contains(outOfMoney, kind) || status == http.StatusPaymentRequired:
		s.Limit(provider.NoCredit, time.Time{}, said+": add credit to the account, or raise its limit")
	case slices.Contains(passing, kind) && (status == 0 || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError):
		s.Limit(provider.Throttled, time.Time{}, said)
	default:
		s.Set(provider.Unknown, "the turn failed ("+said+"): "+s.AttachHint())
	}
}
