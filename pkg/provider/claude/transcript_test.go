package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gitrig/pkg/provider"
)

// Responses repeat across files with partial counts, and a file can be read at any byte of its growth.
func TestEachResponseCountsOnceAtItsLargest(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		if err != nil || os.MkdirAll(filepath.Join(dir, "s", "subagents", "deep"), 0o700) != nil {
			t.Fatal("no directory", err)
		}
		paths := []string{filepath.Join(dir, "s.jsonl"), filepath.Join(dir, "s", "subagents", "deep", "a.jsonl")}
		unwritten, largest := make([]string, len(paths)), map[int]int64{}
		for range rapid.IntRange(0, 8).Draw(t, "rows") {
			id, output := rapid.IntRange(0, 3).Draw(t, "id"), rapid.Int64Range(0, 99).Draw(t, "output")
			largest[id] = max(largest[id], 610+output)
			unwritten[rapid.IntRange(0, 1).Draw(t, "file")] += fmt.Sprintf(`{"message":{"id":"m%d","usage":{"input_tokens":100,`+
				`"cache_creation_input_tokens":10,"cache_read_input_tokens":5000,"output_tokens":%d}}}`+"\nnot \"usage\" JSON\n", id, output)
		}
		var got, want int64
		for reader := newTranscripts(); strings.Join(unwritten, "") != ""; got += reader.catchUp(paths[0]) {
			for i, path := range paths {
				n := min(len(unwritten[i]), rapid.IntRange(40, 400).Draw(t, "bytes"))
				before, _ := os.ReadFile(path)
				if err := os.WriteFile(path, append(before, unwritten[i][:n]...), 0o600); err != nil {
					t.Fatal(err)
				}
				unwritten[i] = unwritten[i][n:]
			}
		}
		for _, tokens := range largest {
			want += tokens
		}
		if got != want {
			t.Fatalf("counted %d tokens, want %d", got, want)
		}
	})
}

func TestOnlyAnEmptyInputBoxIsTypedInto(t *testing.T) {
	for name, test := range map[string]struct {
		screen provider.Screen
		empty  bool
	}{
		"empty":                      {provider.Screen{Text: "────\n❯\u00a0\n────\n", CursorX: 2, CursorY: 1}, true},
		"a draft, cursor at start":   {provider.Screen{Text: "────\n❯ draft\n────\n", CursorX: 2, CursorY: 1}, false},
		"a draft of spaces":          {provider.Screen{Text: "────\n❯\n────\n", CursorX: 5, CursorY: 1}, false},
		"a draft on its second line": {provider.Screen{Text: "────\n❯\n  more\n────\n", CursorX: 2, CursorY: 1}, false},
		"a menu":                     {provider.Screen{Text: "────\n❯ 1. Yes\n  2. No\n", CursorX: 2, CursorY: 1}, false},
		"a shell with that prompt":   {provider.Screen{Text: "~/shop\n❯\n\n", CursorX: 2, CursorY: 1}, false},
		"nothing":                    {provider.Screen{CursorX: 2, CursorY: 7}, false},
	} {
		if emptyInput(test.screen) != test.empty {
			t.Errorf("%s: empty should be %v", name, test.empty)
		}
	}
}
