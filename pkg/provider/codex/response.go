package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"gitrig/pkg/provider"
)

// Transcripts is the directory, below a seat's agent directory, that holds its rollout files.
const Transcripts = "codex/sessions"

// ReadResponse returns the response that a line of a rollout file records, if it records one.
// Codex gives a response no id, so its turn and the session's running total stand for one.
func ReadResponse(line []byte, cursor *provider.Cursor) (provider.Response, bool) {
	type usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
		Total  int64 `json:"total_tokens"`
	}
	var event struct {
		Timestamp time.Time `json:"timestamp"`
		Payload   struct {
			Type string `json:"type"`
			Turn string `json:"turn_id"`
			Info *struct {
				Session usage `json:"total_token_usage"`
				Last    usage `json:"last_token_usage"`
			} `json:"info"`
		} `json:"payload"`
	}
	if !bytes.Contains(line, []byte(`"event_msg"`)) || json.Unmarshal(line, &event) != nil {
		return provider.Response{}, false
	}
	payload := event.Payload
	if payload.Type == "task_started" {
		cursor.Turn = payload.Turn
	}
	// A refused turn repeats the counts of the last one.
	if payload.Type != "token_count" || payload.Info == nil || payload.Info.Session.Total == cursor.Total {
		return provider.Response{}, false
	}
	cursor.Total = payload.Info.Session.Total
	last := payload.Info.Last
	response := provider.Response{ID: fmt.Sprintf("%s/%d", cursor.Turn, cursor.Total), At: event.Timestamp, Tokens: provider.Tokens(last.Input-last.Cached, last.Cached, last.Output)}
	return response, response.Tokens > 0
}
