package cli

import "github.com/spf13/cobra"

func ticketRevertCommands(*app) []*cobra.Command { return nil }

func deskWaveCommands(*app) []*cobra.Command { return nil }
