// Command gitrig runs a standing team of coding agents on a git repository.
package main

import (
	"os"

	"gitrig/pkg/cli"
	_ "gitrig/pkg/stack"
)

func main() { os.Exit(cli.Main()) }
