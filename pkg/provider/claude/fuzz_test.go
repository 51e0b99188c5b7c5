package claude

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// No line is routine once a program that needs asking for comes before it, and no rule is made from words that a
// shell would read otherwise.
func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{`for f in *.go; do gofmt -l "$f"; done`, "cat >a <<E\n$(date)\nE", "make x && npm test | tee log", "cd sub; rm -r x"} {
		f.Add(line)
	}
	launch := provider.Launch{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, line string) {
		_ = isRoutine(launch, launch.Dir, line)
		if isRoutine(launch, launch.Dir, "ssh host\n"+line) {
			t.Errorf("%q hides the command before it", line)
		}
		for _, words := range agent.SimpleCommands([]string{line}) {
			for _, word := range words {
				for parsed, err := range syntax.NewParser().WordsSeq(strings.NewReader(word)) {
					if err == nil && (parsed.Lit() == "" || !strings.Contains(line, word)) {
						t.Errorf("%q gives a rule with %q, which is not plain text", line, word)
					}
				}
			}
		}
	})
}
