// Package claude drives Claude Code. Hooks say when something happens, its session file says what it is doing, and
// its inbox socket takes the mail.
package claude

import (
	"context"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// New returns the provider of Claude Code seats.
func New() provider.Account { return claude{} }

type claude struct{}

var program = agent.Program{Name: "claude", Install: "npm install -g @anthropic-ai/claude-code"}

func (claude) Version(ctx context.Context) (string, error) { return program.Version(ctx) }

func (claude) Run(ctx context.Context, launch provider.Launch, mail <-chan provider.Message, report func(provider.Status)) error {
	if err := program.Check(); err != nil {
		return err
	}
	return agent.Run(ctx, launch, mail, report, drive)
}

func (claude) Needs() provider.Needs {
	return provider.Needs{Variables: []string{"CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"}}
}
