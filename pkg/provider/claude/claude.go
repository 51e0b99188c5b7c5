// Package claude drives Claude Code. Hooks say when something happens, its session file says what it is doing, and
// its inbox socket takes the mail.
package claude

import (
	"context"
	"os"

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

func (claude) Login(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "gitrig-login-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	config, err := configure(provider.Launch{Dir: dir, AgentDir: dir}, "")
	if err != nil {
		return "", err
	}
	login, err := config.login(ctx)
	if err == nil && !login.LoggedIn {
		err = errLoggedOut
	}
	return config.billing(login), err
}

func (claude) Needs() provider.Needs {
	files := userFiles()
	return provider.Needs{Settings: []string{files.settings, files.state}, Login: files.credentials}
}
