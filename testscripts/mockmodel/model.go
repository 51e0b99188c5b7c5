// Package mockmodel runs the real Claude Code and Codex against a scripted model on loopback, with made-up logins and
// in a network namespace of the test's own.
//
// The model answers "mock reply" unless a rule (see [Model.On]) or a directive in the newest prompt says otherwise:
//
//	%run{CMD}    run a shell command, then answer
//	%ask{CMD}    the same, but Codex asks to run it outside its sandbox
//	%yield{N}    have Codex leave that command running after N milliseconds
//	%tokens{N}   report N input tokens
//	%used{N}     report N percent of the 5-hour allowance as used
//	%fail{X}     fail, as with [Model.Fail]
package mockmodel

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The agents, as [Request.Agent] and [Model.Fail] name them.
const (
	Claude = "claude"
	Codex  = "codex"
)

// Model stands in for the Anthropic Messages API and the OpenAI Responses API.
type Model struct {
	// Addr is where it listens, as 127.0.0.1:PORT.
	Addr string

	mu       sync.Mutex
	rules    []rule
	failures map[string]string
	requests []Request
}

// Request is one call of the model.
type Request struct {
	Agent   string
	Prompts []string // what the agent was told since the model last spoke
	Results []string // what its tools returned since then
	Key     string   // the credential that came with it
	Body    string
}

type rule struct {
	pattern *regexp.Regexp
	command string
}

// Start serves a model until the test ends.
func Start(t testing.TB) *Model {
	m := &Model{failures: map[string]string{}}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.Addr = server.Listener.Addr().String()
	return m
}

// On makes the model answer a prompt that matches by running a shell command, in which ${1} is the first group.
// The rule that was added last wins.
func (m *Model) On(pattern *regexp.Regexp, command string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rules = append(m.rules, rule{pattern, command})
}

// Fail makes every request of an agent fail from now on: with an HTTP status such as "429" or "401", "limit" for a spent
// plan, "credit" for an empty balance, or "hang" for a reply that never ends. "off" ends that.
func (m *Model) Fail(agent, failure string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failures[agent] = failure
}

// Requests returns the calls so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// script is the directives that apply to one reply.
type script map[string]string

var directive = regexp.MustCompile(`%(run|ask|yield|tokens|used|fail)\{([^}]*)\}`)

// record keeps a request and decides on its reply. Prompts pile up behind failed turns, so the last one that says anything counts.
func (m *Model) record(request Request) script {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	s := script{}
	for _, prompt := range request.Prompts {
		if strings.Contains(prompt, "[gitrig message") {
			delete(s, "fail")
		}
		for _, r := range m.rules {
			if match := r.pattern.FindStringSubmatch(prompt); match != nil {
				s = script{"run": strings.ReplaceAll(r.command, "${1}", append(match, "")[1])}
			}
		}
		for i, match := range directive.FindAllStringSubmatch(prompt, -1) {
			if i == 0 {
				clear(s)
			}
			s[match[1]] = match[2]
		}
	}
	if failure := m.failures[request.Agent]; failure != "" && failure != "off" {
		s["fail"] = failure
	}
	return s
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/backend-api/wham/") {
		m.serveAccount(w, r)
		return
	}
	agent := map[string]string{"/v1/messages": Claude, "/v1/responses": Codex}[r.URL.Path]
	var call struct {
		Model           string
		Messages, Input []item
	}
	body, _ := io.ReadAll(r.Body)
	if agent == "" || json.Unmarshal(body, &call) != nil {
		http.NotFound(w, r)
		return
	}
	request := Request{Agent: agent, Body: string(body), Key: cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Api-Key"))}
	for _, it := range slices.Concat(call.Messages, call.Input) {
		request.add(it)
	}
	reply := reply{ResponseWriter: w, gone: r.Context().Done(), script: m.record(request)}
	if reply.script["fail"] == "drop" {
		panic(http.ErrAbortHandler)
	}
	if agent == Claude {
		reply.anthropic(call.Model)
	} else {
		reply.openAI()
	}
}

// item is a message, a tool call or a tool result of either API, or one block of a message.
type item struct {
	Type, Role, Text string
	Content, Output  json.RawMessage
}

func blocks(content json.RawMessage) []item {
	list := []item{{}}
	if json.Unmarshal(content, &list[0].Text) != nil {
		_ = json.Unmarshal(content, &list)
	}
	return list
}

func (r *Request) add(it item) {
	switch {
	case it.Role == "assistant" || strings.HasSuffix(it.Type, "_call"):
		r.Prompts, r.Results = nil, nil
	case it.Type == "tool_result" || it.Output != nil:
		for _, block := range blocks(append(it.Content, it.Output...)) {
			r.Results = append(r.Results, block.Text)
		}
	case it.Role == "developer":
	case it.Content != nil:
		for _, block := range blocks(it.Content) {
			r.add(block)
		}
	case it.Text != "":
		r.Prompts = append(r.Prompts, it.Text)
	}
}
