// Command manual writes the reference from the commands' own help: one Markdown page, or a directory of manual pages.
package main

import (
	"log"
	"os"
	"path/filepath"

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
		err = doc.GenManTree(cli.Commands(), &doc.GenManHeader{Section: "1", Source: "gitrig", Manual: "gitrig manual"}, out)
	}
	if err != nil {
		log.Fatal(err)
	}
}
