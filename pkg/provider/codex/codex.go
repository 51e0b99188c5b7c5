// Package codex drives Codex. Each seat has an app server of its own, which reports every event and takes the mail;
// the pane shows Codex's usual interface, joined to the same thread.
package codex

import (
	"context"
	"os"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// New returns the provider of Codex seats.
func New() provider.Account { return codex{} }

type codex struct{}

var program = agent.Program{Name: "codex", Install: "npm install -g @openai/codex"}

// Version gives the program a scratch home, as each start of it writes there.
func (codex) Version(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "gitrig-version-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	return program.Version(ctx, "CODEX_HOME="+dir)
}

func (codex) Run(ctx context.Context, launch provider.Launch, mail <-chan provider.Message, report func(provider.Status)) error {
	if err := program.Check(); err != nil {
		return err
	}
	return agent.Run(ctx, launch, mail, report, drive)
}

func (codex) Needs() provider.Needs {
	// A file that cannot be read names no variables, and the seat's launch reports it.
	user, _ := readAccount()
	return provider.Needs{Variables: append(user.variables(), "CODEX_HOME")}
}
