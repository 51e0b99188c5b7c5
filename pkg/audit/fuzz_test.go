package audit

import (
	"math"
	"testing"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/claude"
	"gitrig/pkg/provider/codex"
	"gitrig/pkg/text"
)

func FuzzProbeOutput(f *testing.F) {
	f.Add([]byte("\ufeff# a remark\r\nqueue 12.5\r\nqueue big shop -1e3\r\n"))
	f.Add([]byte("queue NaN\n"))
	f.Fuzz(func(t *testing.T, output []byte) {
		values, _ := parseProbe(output)
		for key, value := range values {
			if math.IsNaN(value) || math.IsInf(value, 0) || key.name == "" || text.Line(key.name+key.label) != key.name+key.label {
				t.Errorf("%q gives %q the value %v", output, key, value)
			}
		}
	})
}

func FuzzTranscriptLine(f *testing.F) {
	f.Add([]byte(`{"timestamp":"2026-01-02T03:04:05Z","message":{"id":"m","usage":{"input_tokens":3,"output_tokens":4}}}`))
	f.Add([]byte(`{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"total_tokens":9},"last_token_usage":{"input_tokens":5,"cached_input_tokens":1}}}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		for _, read := range []func([]byte, *provider.Cursor) (provider.Response, bool){claude.ReadResponse, codex.ReadResponse} {
			var cursor provider.Cursor
			first, found := read(line, &cursor)
			if again, twice := read(line, &cursor); found && (first.ID == "" || first.Tokens <= 0 || twice && again.ID != first.ID) {
				t.Errorf("%q is read as %+v, and then as %+v", line, first, again)
			}
		}
	})
}
