package cli

import (
	"os"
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
