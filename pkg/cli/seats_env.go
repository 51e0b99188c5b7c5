package cli

import "github.com/spf13/cobra"

func seatsEnvCommands(*app) []*cobra.Command { return nil }
