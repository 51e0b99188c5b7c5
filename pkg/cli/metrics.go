package cli

import "github.com/spf13/cobra"

func metricsCommands(*app) []*cobra.Command { return nil }
