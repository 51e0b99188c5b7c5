package codex

import (
	"os"

	"github.com/pelletier/go-toml/v2"

	"gitrig/pkg/provider"
)

// Confined returns what a confined seat with this process's variables must be given.
func Confined() (provider.Confined, error) {
	user, err := readAccount()
	if err != nil {
		return provider.Confined{}, err
	}
	config, err := toml.Marshal(user.settings)
	needs := provider.Confined{
		Login: userFile("auth.json"), Files: map[string][]byte{userFile("config.toml"): config},
		Endpoints: []string{"https://api.openai.com", "https://auth.openai.com", "https://chatgpt.com", os.Getenv("OPENAI_BASE_URL")},
		Unasked:   []string{"https://raw.githubusercontent.com"}, // for an announcement, which no setting turns off
	}
	if keys, err := os.ReadFile(userFile(".env")); err == nil {
		needs.Files[userFile(".env")] = keys
	}
	if catalog, ok := user.settings["model_catalog_json"].(string); ok {
		needs.Read = []string{catalog}
	}
	for _, setting := range []any{user.settings["openai_base_url"], user.settings["chatgpt_base_url"], chosen(user.settings, "model_provider", "model_providers")["base_url"]} {
		if address, ok := setting.(string); ok {
			needs.Endpoints = append(needs.Endpoints, address)
		}
	}
	return needs, err
}
