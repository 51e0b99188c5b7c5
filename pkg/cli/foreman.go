package cli

import "github.com/spf13/cobra"

func foremanCommands(*app) []*cobra.Command { return nil }
