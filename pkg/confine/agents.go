package confine

import (
	"cmp"
	"path/filepath"

	"gitrig/pkg/rig"
	"gitrig/pkg/sandbox"
)

// agent is what a provider's program needs from outside its seat.
type agent struct {
	hosts  []string // its model, and where its login is refreshed
	logins []string
	read   []string
}

func agentFor(provider rig.Provider, env []string) agent {
	get := func(name string) string { return sandbox.Getenv(env, name) }
	switch provider {
	case rig.Claude:
		dir := cmp.Or(get("CLAUDE_CONFIG_DIR"), filepath.Join(get("HOME"), ".claude"))
		return agent{
			hosts:  endpoints("https://api.anthropic.com", "https://platform.claude.com", "https://claude.ai", get("ANTHROPIC_BASE_URL")),
			logins: []string{filepath.Join(dir, ".credentials.json")},
		}
	case rig.Codex:
		dir := cmp.Or(get("CODEX_HOME"), filepath.Join(get("HOME"), ".codex"))
		return agent{
			hosts:  endpoints("https://api.openai.com", "https://auth.openai.com", "https://chatgpt.com", get("OPENAI_BASE_URL")),
			logins: []string{filepath.Join(dir, "auth.json")},
		}
	}
	return agent{}
}
