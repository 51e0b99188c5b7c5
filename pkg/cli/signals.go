package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// undoable returns a context that a signal ends, for a command that tidies up after itself.
func undoable(cmd *cobra.Command, more ...os.Signal) (context.Context, context.CancelFunc) {
	// Listening for a hang-up would undo what nohup has arranged.
	if !signal.Ignored(syscall.SIGHUP) {
		more = append(more, syscall.SIGHUP)
	}
	return signal.NotifyContext(cmd.Context(), append(more, os.Interrupt, syscall.SIGTERM)...)
}
