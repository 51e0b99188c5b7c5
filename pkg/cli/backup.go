package cli

import "github.com/spf13/cobra"

func backupCommands(*app) []*cobra.Command { return nil }
