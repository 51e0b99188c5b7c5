// Command manual writes what is made from the commands' own help: the Markdown reference, or a share directory with
// manual pages and completions.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"gitrig/pkg/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual PAGE.md|DIRECTORY")
	}
	var err error
	if out := os.Args[1]; filepath.Ext(out) == ".md" {
		err = os.WriteFile(out, []byte(cli.Reference()), 0o644)
	} else {
		err = share(out)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// share uses the places where man and each shell look.
func share(dir string) error {
	root := cli.Commands()
	var bash, zsh, fish bytes.Buffer
	return errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true),
		write(dir, "bash-completion/completions/gitrig", bash.Bytes()),
		write(dir, "zsh/site-functions/_gitrig", zsh.Bytes()),
		write(dir, "fish/vendor_completions.d/gitrig.fish", fish.Bytes()),
		manualPages(dir, root))
}

func manualPages(dir string, cmd *cobra.Command) error {
	if !cmd.IsAvailableCommand() {
		return nil
	}
	// Help is plain text, and the generator reads Markdown.
	literal := strings.NewReplacer("<", `\<`, "*", `\*`, "_", `\_`).Replace
	codes := strings.TrimSpace(strings.TrimPrefix(cli.ExitCodes, "\nExit codes:"))
	cmd.Long = literal(cli.Description(cmd)) + "\n\n# EXIT STATUS\n" + strings.ReplaceAll(codes, "   ", "; ") + "."
	cmd.Short = literal(cmd.Short)
	var page bytes.Buffer
	err := errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "gitrig", Manual: "gitrig manual"}, &page),
		write(dir, "man/man1/"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1", page.Bytes()))
	for _, verb := range cmd.Commands() {
		err = errors.Join(err, manualPages(dir, verb))
	}
	return err
}

func write(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
}
