package cli

import "github.com/spf13/cobra"

func environmentCommands(*app) []*cobra.Command { return nil }
