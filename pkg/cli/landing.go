package cli

import "github.com/spf13/cobra"

func landingCommands(*app) []*cobra.Command { return nil }
