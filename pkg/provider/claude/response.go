package claude

import (
	"bytes"
	"time"

	"gitrig/pkg/provider"
)

// Transcripts is the directory, below a seat's agent directory, that holds its sessions and their subagents'.
const Transcripts = "claude/projects"

func (r row) tokens() int64 {
	usage := r.Message.Usage
	return provider.Tokens(usage.Input+usage.CacheWrite, usage.CacheRead, usage.Output)
}

// ReadResponse returns the response that a line of a transcript records, if it records one.
func ReadResponse(line []byte, _ *provider.Cursor) (provider.Response, bool) {
	var r struct {
		row
		Timestamp time.Time `json:"timestamp"`
	}
	if !bytes.Contains(line, []byte(`"usage"`)) || !decode(line, &r) {
		return provider.Response{}, false
	}
	return provider.Response{ID: r.Message.ID, At: r.Timestamp, Tokens: r.tokens()}, r.Message.ID != "" && r.tokens() > 0
}
