package cli

import "github.com/spf13/cobra"

func workCommands(*app) []*cobra.Command { return nil }
