package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"

	"gitrig/pkg/provider"
)

// Confined returns what a confined seat with this process's variables must be given.
func Confined() (provider.Confined, error) {
	own := userFiles()
	user, err := readAccount(own)
	if err != nil {
		return provider.Confined{}, err
	}
	kept := object{"env": user.env}
	maps.Copy(kept, user.settings)
	settings, err := json.Marshal(kept)
	profile := object{}
	if user.profile != nil {
		profile["oauthAccount"] = user.profile
	}
	state, stateErr := json.Marshal(profile)
	needs := provider.Confined{
		Login: own.credentials, NotLogin: []string{"mcp", "plugin"},
		Files:     map[string][]byte{own.settings: settings, own.state: state},
		Read:      []string{user.env["NODE_EXTRA_CA_CERTS"]},
		Endpoints: []string{"https://api.anthropic.com", "https://platform.claude.com", "https://claude.ai"},
	}
	for _, name := range []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL"} {
		needs.Endpoints = append(needs.Endpoints, cmp.Or(os.Getenv(name), user.env[name]))
	}
	return needs, errors.Join(err, stateErr)
}
