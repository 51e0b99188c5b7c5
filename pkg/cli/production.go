package cli

import "github.com/spf13/cobra"

func productionCommands(*app) []*cobra.Command { return nil }
