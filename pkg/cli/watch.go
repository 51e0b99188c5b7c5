package cli

import "github.com/spf13/cobra"

func watchCommands(*app) []*cobra.Command { return nil }
