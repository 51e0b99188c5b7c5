package cli

import "github.com/spf13/cobra"

func questionCommands(*app) []*cobra.Command { return nil }
