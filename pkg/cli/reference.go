package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Commands returns the tree of commands, for the tools that document it.
func Commands() *cobra.Command {
	root := newRoot(&app{})
	root.DisableAutoGenTag = true
	return root
}

// Description is what a command's help says of it.
func Description(cmd *cobra.Command) string { return cmp.Or(cmd.Long, cmd.Short+".") }

// Reference returns the page docs/commands.md.
func Reference() string {
	root := Commands()
	var page strings.Builder
	page.WriteString("# Commands\n\n`make docs` writes this page from the commands' own help. Results go to standard output, and progress and\nerrors to standard error. Every command takes these flags:\n")
	fmt.Fprintf(&page, "\n```\n%s%s```\n", root.PersistentFlags().FlagUsages(), ExitCodes)
	for _, topic := range topics {
		fmt.Fprintf(&page, "\n## %s\n", topic.title)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == topic.title {
				describe(&page, cmd)
			}
		}
	}
	return page.String()
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	cmd.DisableFlagsInUseLine = true
	fmt.Fprintf(page, "\n### `%s`\n\n```\n%s\n\n", cmd.UseLine(), Description(cmd))
	if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
		page.WriteString(flags + "\n")
	}
	fmt.Fprintf(page, "Example:\n%s\n```\n", cmd.Example)
	for _, verb := range cmd.Commands() {
		describe(page, verb)
	}
}
