package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

type object = map[string]any

// PlanReset is how far ahead the 5-hour allowance always resets.
const PlanReset = 2 * time.Hour

// reply answers one request as its script says.
type reply struct {
	http.ResponseWriter
	gone   <-chan struct{}
	script script
}

func (r reply) number(directive string, usual int) int {
	if n, err := strconv.Atoi(r.script[directive]); err == nil {
		return n
	}
	return usual
}

func (r reply) headers(prefix string, values object) {
	for name, value := range values {
		r.Header().Set(prefix+name, fmt.Sprint(value))
	}
}

func (r reply) event(kind string, body object) {
	r.Header().Set("Content-Type", "text/event-stream")
	body["type"] = kind
	_, _ = fmt.Fprintf(r, "event: %s\ndata: %s\n\n", kind, encode(body))
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

func (r reply) fail(status int, detail object) {
	r.Header().Set("Content-Type", "application/json")
	r.WriteHeader(status)
	_, _ = fmt.Fprint(r, encode(object{"type": "error", "error": detail}))
}

func (r reply) hangs() bool {
	if r.script["fail"] == "hang" {
		<-r.gone
	}
	return r.script["fail"] == "hang"
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func in(d time.Duration) int64 { return time.Now().Add(d).Unix() }

func (r reply) anthropic(model string) {
	const prefix = "anthropic-ratelimit-unified-"
	allowance := object{
		"status": "allowed", "representative-claim": "five_hour", "reset": in(PlanReset),
		"5h-utilization": float64(r.number("used", 12)) / 100, "5h-reset": in(PlanReset),
		"7d-utilization": 0.17, "7d-reset": in(72 * time.Hour),
	}
	switch r.script["fail"] {
	case "", "hang":
	case "limit":
		allowance["status"], allowance["5h-utilization"] = "rejected", 1.0
		r.headers(prefix, allowance)
		fallthrough
	case "429":
		r.fail(http.StatusTooManyRequests, object{"type": "rate_limit_error", "message": "mock failure"})
		return
	case "credit":
		r.fail(http.StatusBadRequest, object{"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."})
		return
	default:
		r.fail(r.number("fail", http.StatusInternalServerError), object{"type": "api_error", "message": "mock failure"})
		return
	}
	r.headers(prefix, allowance)
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "mock reply"}, "end_turn"
	if command := r.script["run"] + r.script["ask"]; command != "" {
		block = object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": "Bash", "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(object{"command": command})}, "tool_use"
	}
	r.event("message_start", object{"message": object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": model, "content": []object{},
		"usage": object{"input_tokens": r.number("tokens", 1200), "output_tokens": 1},
	}})
	if r.hangs() {
		return
	}
	r.event("content_block_start", object{"index": 0, "content_block": block})
	r.event("content_block_delta", object{"index": 0, "delta": delta})
	r.event("content_block_stop", object{"index": 0})
	r.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": 10}})
	r.event("message_stop", object{})
}

func (r reply) openAI() {
	const prefix = "x-codex-"
	allowance := object{
		"primary-used-percent": r.number("used", 12), "primary-window-minutes": 300, "primary-reset-at": in(PlanReset),
		"secondary-used-percent": 17, "secondary-window-minutes": 10080, "secondary-reset-at": in(72 * time.Hour),
	}
	switch r.script["fail"] {
	case "", "hang":
	case "limit":
		allowance["primary-used-percent"] = 100
		r.headers(prefix, allowance)
		r.fail(http.StatusTooManyRequests, object{"type": "usage_limit_reached", "plan_type": "pro", "resets_at": in(PlanReset)})
		return
	case "credit":
		r.fail(http.StatusTooManyRequests, object{"type": "insufficient_quota", "code": "insufficient_quota", "message": "mock failure"})
		return
	default:
		r.fail(r.number("fail", http.StatusInternalServerError), object{"type": "server_error", "message": "mock failure"})
		return
	}
	r.headers(prefix, allowance)
	output := object{"type": "message", "id": "msg_" + rand.Text(), "role": "assistant", "content": []object{{"type": "output_text", "text": "mock reply"}}}
	if command := r.script["run"] + r.script["ask"]; command != "" {
		// Codex would hand back a command that is still running after ten seconds.
		arguments := object{"cmd": command, "yield_time_ms": r.number("yield", 600000)}
		if r.script["ask"] != "" {
			arguments["sandbox_permissions"], arguments["justification"] = "require_escalated", "mock"
		}
		output = object{"type": "function_call", "call_id": "call_" + rand.Text(), "name": "exec_command", "arguments": encode(arguments)}
	}
	id, tokens := "resp_"+rand.Text(), r.number("tokens", 1200)
	r.event("response.created", object{"response": object{"id": id}})
	if r.hangs() {
		return
	}
	r.event("response.output_item.done", object{"item": output})
	r.event("response.completed", object{"response": object{"id": id, "usage": object{"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}}})
}
