package manual

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

const usage = "usage: example run|line|shown PAGE TEXT [OLD NEW]... | example save PAGE TEXT FILE [OLD NEW]..."

// Verb is a script's `example` command, which the package's comment describes. With "!", what it runs must fail.
func Verb(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 3 {
		ts.Fatalf(usage)
	}
	action, page, rest := args[0], args[1], args[3:]
	block, err := find(page, args[2], action == "line")
	ts.Check(err)
	ts.Logf("%s:%d:\n%s", pathOf(page), block.line, block.text)
	switch {
	case action == "run" || action == "line":
		run(ts, fill(ts, block.text, rest), negated)
	case action == "shown" && !negated:
		requireShown(ts, fill(ts, block.text, rest))
	case action == "save" && !negated && len(rest) > 0:
		ts.Check(files.Write(ts.MkAbs(rest[0]), []byte(fill(ts, block.text, rest[1:])), 0o755))
	default:
		ts.Fatalf(usage)
	}
}

// fill puts in what a reader would: the script's replacements, and its values for the placeholders.
func fill(ts *testscript.TestScript, text string, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if len(pair) < 2 || !strings.Contains(text, pair[0]) {
			ts.Fatalf("cannot replace %q: the example must have it, and its replacement must follow", pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return regexp.MustCompile(`\b(k3f9xq|7mw2ca|ID|PROJECT|REASON)\b`).ReplaceAllStringFunc(text, func(name string) string {
		return cmp.Or(ts.Getenv(name), name)
	})
}

func run(ts *testscript.TestScript, script string, mustFail bool) {
	output := ""
	if command, isTranscript := strings.CutPrefix(script, "$ "); isTranscript {
		script, output, _ = strings.Cut(command, "\n")
	}
	switch err := ts.Exec("sh", "-ec", script); {
	case err != nil && !mustFail:
		ts.Fatalf("the example failed (%v): mend the product, the page, or the surroundings that this script gives it", err)
	case err == nil && mustFail:
		ts.Fatalf("the example succeeded")
	}
	requireShown(ts, output)
}

func requireShown(ts *testscript.TestScript, sample string) {
	output := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	for line := range strings.Lines(sample) {
		if !shows(output, line) {
			ts.Fatalf("the page shows a line that the output lacks: %s", line)
		}
	}
}

// shows reports whether output has a line like the sample's. Numbers and spacing may differ, and "..." stands for any text.
func shows(output, sample string) bool {
	number := regexp.MustCompile(`\b\d+(\.\d+)?\b`)
	plain := func(s string) string { return strings.Join(strings.Fields(number.ReplaceAllString(s, "0")), " ") }
	like := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(plain(sample)), `\.\.\.`, ".*") + "$")
	return slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool { return like.MatchString(plain(line)) })
}
