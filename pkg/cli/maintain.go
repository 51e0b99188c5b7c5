package cli

import "github.com/spf13/cobra"

func maintainCommands(*app) []*cobra.Command { return nil }
