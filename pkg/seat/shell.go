package seat

import (
	"cmp"
	"context"
	"os"

	"gitrig/pkg/provider"
)

// shell is the provider of a terminal for people. It reads no mail.
type shell struct{}

func (shell) Version(context.Context) (string, error) { return "", nil }

func (shell) Run(ctx context.Context, launch provider.Launch, _ <-chan provider.Message, report func(provider.Status)) error {
	report(provider.Status{State: provider.Idle, Reason: "a shell for people"})
	cmd := provider.Command(ctx, launch.Dir, []string{cmp.Or(os.Getenv("SHELL"), "sh")})
	cmd.Stdin = os.Stdin
	return cmd.Run()
}
