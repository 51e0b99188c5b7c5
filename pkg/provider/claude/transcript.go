package claude

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// transcripts follows a session's transcript and those of its subagents, reading each byte once.
type transcripts struct {
	offsets   map[string]int64
	responses map[string]int64 // a response repeats, with partial counts, so each is kept at its largest
	// refusal is the newest error of the model's provider.
	refusal *row
}

// row is the part of a transcript's line that is read here.
type row struct {
	IsError   bool `json:"isApiErrorMessage"`
	Status    int  `json:"apiErrorStatus"`
	Sidechain bool `json:"isSidechain"`
	Quota     struct {
		Status string `json:"status"`
		Resets int64  `json:"resetsAt"`
	} `json:"quotaLimits"`
	Message struct {
		ID    string `json:"id"`
		Usage struct {
			Input      int64 `json:"input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			Output     int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
}

func newTranscripts() *transcripts {
	return &transcripts{offsets: map[string]int64{}, responses: map[string]int64{}}
}

// each visits the files of the session whose main transcript is at path.
func each(path string, visit func(path string, size int64)) {
	for _, root := range []string{path, filepath.Join(strings.TrimSuffix(path, ".jsonl"), "subagents")} {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && filepath.Ext(path) == ".jsonl" {
				if info, err := entry.Info(); err == nil {
					visit(path, info.Size())
				}
			}
			return nil
		})
	}
}

// skip leaves out all that a session already holds.
func (t *transcripts) skip(path string) {
	each(path, func(path string, size int64) { t.offsets[path] = size })
}

// catchUp reads what has been added and returns the tokens that it adds.
func (t *transcripts) catchUp(path string) (tokens int64) {
	each(path, func(path string, size int64) {
		// A file that was rewritten shorter holds nothing new.
		if t.offsets[path] = min(t.offsets[path], size); t.offsets[path] < size {
			tokens += t.read(path, size)
		}
	})
	return tokens
}

func (t *transcripts) read(path string, size int64) (tokens int64) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, t.offsets[path], size-t.offsets[path]))
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return tokens // the rest of a half-written line comes later
		}
		t.offsets[path] += int64(len(line))
		var r row
		if !bytes.Contains(line, []byte(`"usage"`)) || !decode(line, &r) {
			continue
		}
		if r.IsError && !r.Sidechain {
			t.refusal = &r
		}
		if more := r.tokens() - t.responses[r.Message.ID]; more > 0 {
			t.responses[r.Message.ID] += more
			tokens += more
		}
	}
}
