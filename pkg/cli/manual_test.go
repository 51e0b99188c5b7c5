package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil || string(page) != Reference() {
		t.Errorf("docs/commands.md is out of date: run `make docs` (%v)", err)
	}
}

// commandLine finds a gitrig command in a line of shell, up to where the shell would end it.
var commandLine = regexp.MustCompile(`(?m)(?:^|\$\(|\| |until ) *(gitrig (?:'[^']*'|"[^"]*"|\\\n|[^\n#;|)<>&'"])+)`)

func checkCommandLines(t *testing.T, where, text string) (found int) {
	for _, match := range commandLine.FindAllStringSubmatch(text, -1) {
		if _, err := resolveLine(match[1]); err != nil && !strings.Contains(match[1], "completion") {
			t.Errorf("%s: `%s`: %v", where, match[1], err)
		}
		found++
	}
	return found
}

func TestEachCommandHasAnExampleThatParses(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		if checkCommandLines(t, cmd.CommandPath(), cmd.Example) == 0 || cmd.Short == "" {
			t.Errorf("%s needs a short description and an example", cmd.CommandPath())
		}
		if !strings.Contains(cmd.UsageString(), "Exit codes:") {
			t.Errorf("the help of %s has no exit codes", cmd.CommandPath())
		}
		for _, verb := range cmd.Commands() {
			visit(verb)
		}
	}
	visit(Commands())
}

func TestManualNamesOnlyWhatExists(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	link, block := regexp.MustCompile(`\]\(([^)#:]+)[)#]`), regexp.MustCompile("(?ms)^```(?:sh|console)\n.*?^```|^    [^\n]*(?:\\\\\n[^\n]*)*")
	found := 0
	for _, name := range append(pages, "../../README.md", "../../CHANGELOG.md") {
		page, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(name), match[1])); err != nil {
				t.Errorf("%s has a broken link: %v", name, err)
			}
		}
		if filepath.Base(name) != "commands.md" {
			found += checkCommandLines(t, name, strings.Join(block.FindAllString(string(page), -1), "\n"))
		}
	}
	if found < 50 {
		t.Errorf("only %d commands were found in the manual", found)
	}
}
