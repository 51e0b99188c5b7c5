package cli

import "github.com/spf13/cobra"

func rigCommands(*app) []*cobra.Command { return nil }
