package configure

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
)

// build stores the commit, which no ref names yet, and reports whether its tree differs from its parent's.
// fast-import writes each file byte for byte, whatever filters the user has.
func (e *Edit) build(ctx context.Context, parent, actor, message string) (id string, differs bool, err error) {
	var stream bytes.Buffer
	data := func(content []byte) { fmt.Fprintf(&stream, "data %d\n%s\n", len(content), content) }
	const branch = "refs/gitrig/building"
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\n", branch, git.AuthorName(actor), email, clock.Now().Unix())
	data([]byte(strings.TrimSpace(message) + "\n"))
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, path := range e.paths() {
		file := e.changes[path]
		if file == nil {
			fmt.Fprintf(&stream, "D \"%s\"\n", quote.Replace(path))
			continue
		}
		mode := "644"
		if file.Executable {
			mode = "755"
		}
		fmt.Fprintf(&stream, "M %s inline \"%s\"\n", mode, quote.Replace(path))
		data(file.Data)
	}
	// A branch that is reset to nothing is never written.
	fmt.Fprintf(&stream, "\nget-mark :1\nreset %s\n", branch)
	dev := At(e.Dir)
	out, err := dev.Output(ctx, &stream, slices.Concat(git.Synced(), []string{"fast-import", "--quiet"})...)
	if id = strings.TrimSpace(out); err != nil || parent == "" {
		return id, true, err
	}
	same, err := dev.Test(ctx, "diff-tree", "--quiet", parent, id)
	return id, !same, err
}

// stage gives the changed paths in the index the content that they have in a commit.
func (e *Edit) stage(ctx context.Context, commit string) error {
	paths := strings.NewReader(strings.Join(e.paths(), "\x00"))
	_, err := At(e.Dir).Output(ctx, paths, "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", commit)
	return err
}
