package cli

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// testscripts/manual runs the examples that the reference has.
func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil || string(page) != Reference() {
		t.Errorf("docs/commands.md is out of date: run `make docs` (%v)", err)
	}
}

func TestEachHelpHasAnExampleAndExitCodes(t *testing.T) {
	reference := Reference()
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		var help strings.Builder
		cmd.SetOut(&help)
		path := cmd.CommandPath()
		if err := cmd.Help(); err != nil || cmd.Short == "" || !strings.Contains(cmd.Example, path) || !strings.Contains(help.String(), cmd.Example) {
			t.Errorf("%s needs a short description, and an example of itself (%v)", path, err)
		}
		if !strings.HasSuffix(help.String(), ExitCodes) {
			t.Errorf("the help of %s has no exit codes", path)
		}
		if cmd.HasParent() && !strings.Contains(reference, "### `"+path) {
			t.Errorf("the reference lacks %s", path)
		}
		for _, verb := range cmd.Commands() {
			visit(verb)
		}
	}
	visit(Commands())
}

// A command that is named in passing has too few arguments to be run, so it is held to its name and its flags.
func TestProseAndMessagesNameOnlyWhatExists(t *testing.T) {
	span, flag := regexp.MustCompile("`gitrig ([a-z][^`\"\n]*)"), regexp.MustCompile(` --([a-z][a-z-]*)`)
	root, tree, checked := Commands(), os.DirFS("../.."), 0
	root.AddCommand(&cobra.Command{Use: "hook"}) // served before the tree is built
	for _, pattern := range []string{"README.md", "docs/*.md", "*/README.md", "pkg/*/*.go"} {
		names, _ := fs.Glob(tree, pattern)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			content, err := fs.ReadFile(tree, name)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range span.FindAllStringSubmatch(string(content), -1) {
				checked++
				cmd, rest, err := root.Find(strings.Fields(match[1]))
				if err != nil || cmd.HasSubCommands() && cmd.Args == nil && len(rest) > 0 && !strings.ContainsAny(rest[0], "%|-") {
					t.Errorf("%s: `gitrig %s` is no command", name, match[1])
				}
				for _, given := range flag.FindAllStringSubmatch(match[1], -1) {
					if given[1] != "help" && cmd.Flag(given[1]) == nil {
						t.Errorf("%s: `gitrig %s`: there is no --%s", name, match[1], given[1])
					}
				}
			}
		}
	}
	if checked < 200 {
		t.Errorf("only %d commands were found", checked)
	}
}
