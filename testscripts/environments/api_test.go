package environments

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

type object = map[string]any

// hostedAPI follows the reference of Claude Managed Agents as far as a seat uses it. A stream gives only the events that
// come after it opens. A message that holds "%break" breaks the streams before its reply, "%hold" delays the reply
// until another stream opens, and "%exhaust" gets none. Each POST is written to the script's api.log.
type hostedAPI struct {
	log string

	mutex   sync.Mutex
	posts   []string
	made    map[string]bool
	history map[string][]object
	streams map[string][]chan object
	held    map[string]string
}

func serveHostedAPI(env *testscript.Env) error {
	api := &hostedAPI{log: env.WorkDir + "/api.log", made: map[string]bool{}, history: map[string][]object{}, streams: map[string][]chan object{}, held: map[string]string{}}
	server := httptest.NewServer(api)
	env.Defer(func() { server.CloseClientConnections(); server.Close() })
	env.Setenv("ANTHROPIC_BASE_URL", server.URL)
	env.Setenv("ANTHROPIC_API_KEY", "made-up")
	return nil
}

func (api *hostedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := append(strings.Split(strings.TrimPrefix(r.URL.Path, "/v1/"), "/"), "", "", "")
	status, answer := http.StatusUnauthorized, any("invalid key")
	switch {
	case r.Header.Get("Authorization") != "Bearer made-up":
	case !strings.Contains(strings.Join(r.Header.Values("Anthropic-Beta"), ","), "managed-agents-2026-04-01"):
		status, answer = http.StatusBadRequest, "the beta header is missing"
	case path[3] == "stream":
		api.stream(w, r, path[1])
		return
	default:
		body, _ := io.ReadAll(r.Body)
		status, answer = api.answer(r.Method, path[0], path[1], body)
	}
	if status != http.StatusOK {
		answer = object{"type": "error", "error": object{"type": "invalid_request_error", "message": answer}}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func (api *hostedAPI) answer(method, kind, session string, body []byte) (int, any) {
	api.mutex.Lock()
	defer api.mutex.Unlock()
	if method == http.MethodGet {
		return http.StatusOK, object{"data": slices.Clone(api.history[session]), "next_page": nil}
	}
	var fields object
	var request struct {
		Name, Agent string
		Environment string `json:"environment_id"`
		Events      []struct {
			Type    string
			Content []struct{ Text string }
		}
	}
	_, _ = json.Unmarshal(body, &fields), json.Unmarshal(body, &request)
	if session != "" {
		kind = "events"
	}
	sorted, _ := json.Marshal(fields)
	api.posts = append(api.posts, fmt.Sprintf("%s %s\n", kind, sorted))
	_ = files.Write(api.log, []byte(strings.Join(api.posts, "")), 0o600)
	keys := strings.Join(slices.Sorted(maps.Keys(fields)), " ")
	switch {
	case keys != map[string]string{"environments": "config name", "agents": "model name system tools", "sessions": "agent environment_id title", "events": "events"}[kind]:
		return http.StatusBadRequest, "unexpected fields: " + keys
	case kind == "environments" && api.made[request.Name]:
		return http.StatusConflict, "an environment has that name"
	case kind == "sessions" && (!api.made[request.Agent] || !api.made[request.Environment]), kind == "events" && !api.made[session]:
		return http.StatusNotFound, "no such resource"
	case kind == "events" && request.Events[0].Type == "user.interrupt":
		delete(api.held, session)
		api.emit(session, object{"type": "user.interrupt"}, object{"type": "session.status_idle", "stop_reason": object{"type": "end_turn"}})
		return http.StatusOK, object{"data": []object{}}
	case kind == "events":
		api.receive(session, request.Events[0].Content[0].Text)
		return http.StatusOK, object{"data": []object{}}
	}
	id := fmt.Sprintf("%s_%d", kind, len(api.posts))
	api.made[id], api.made[request.Name] = true, true
	return http.StatusOK, object{"id": id}
}

func says(kind, text string) object {
	return object{"type": kind, "content": []object{{"type": "text", "text": text}}}
}

func (api *hostedAPI) receive(session, text string) {
	api.emit(session, says("user.message", text), object{"type": "session.status_running"}, says("agent.message", "Let me look."))
	if strings.Contains(text, "%break") {
		for _, stream := range api.streams[session] {
			close(stream)
		}
		api.streams[session] = nil
	}
	// Only a session's first message is held.
	if api.held[session] = text; !strings.Contains(text, "%hold") || len(api.history[session]) > 3 {
		api.reply(session)
	}
}

func (api *hostedAPI) reply(session string) {
	text, reason := api.held[session], "end_turn"
	delete(api.held, session)
	switch {
	case strings.Contains(text, "%exhaust"):
		reason = "retries_exhausted"
		api.emit(session, object{"type": "session.error", "error": object{"type": "model_overloaded_error", "message": "The model is overloaded.", "retry_status": object{"type": "exhausted"}}})
	case strings.Contains(text, "%unpaid"):
		reason = "retries_exhausted"
		api.emit(session, object{"type": "session.error", "error": object{"type": "billing_error", "message": "The balance is too low."}})
	default:
		api.emit(session, says("agent.message", fmt.Sprintf("--answer %d of %s", len(api.history[session]), session)),
			object{"type": "span.model_request_end", "model_usage": object{"input_tokens": 100, "output_tokens": 20, "cache_read_input_tokens": 5000}})
	}
	api.emit(session, object{"type": "session.status_idle", "stop_reason": object{"type": reason}})
}

func (api *hostedAPI) emit(session string, events ...object) {
	for _, event := range events {
		event["id"] = fmt.Sprintf("sevt_%d", len(api.history[session]))
		api.history[session] = append(api.history[session], event)
		for _, stream := range api.streams[session] {
			stream <- event
		}
	}
}

func (api *hostedAPI) stream(w http.ResponseWriter, r *http.Request, session string) {
	events := make(chan object, 1000)
	api.mutex.Lock()
	api.streams[session] = append(api.streams[session], events)
	if api.held[session] != "" {
		api.reply(session)
	}
	api.mutex.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			data, _ := json.Marshal(event)
			_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
		case <-r.Context().Done():
			return
		}
	}
}
