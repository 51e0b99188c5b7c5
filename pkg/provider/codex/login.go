package codex

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

const loginRemedy = "run `codex login` in a terminal of your own"

// userFile names one of the user's own files.
func userFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex")), name)
}

// account is the part of the user's config.toml that chooses the model's provider and the login.
type account struct {
	settings object
	keyring  bool
}

var accountSettings = []string{
	"model", "model_provider", "model_catalog_json", "model_context_window", "oss_provider",
	"openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id",
}

func readAccount() (account, error) {
	user := object{}
	if err := agent.ReadUserFile(userFile("config.toml"), toml.Unmarshal, &user); err != nil {
		return account{}, err
	}
	maps.Copy(user, chosen(user, "profile", "profiles"))
	a := account{settings: object{}, keyring: user["cli_auth_credentials_store"] == "keyring" || user["cli_auth_credentials_store"] == "auto"}
	for _, key := range accountSettings {
		if value, ok := user[key]; ok {
			a.settings[key] = value
		}
	}
	if path, ok := a.settings["model_catalog_json"].(string); ok && filepath.IsLocal(path) && path[0] != '~' {
		a.settings["model_catalog_json"] = userFile(path)
	}
	if table := chosen(user, "model_provider", "model_providers"); table != nil {
		name, _ := user["model_provider"].(string)
		a.settings["model_providers"] = object{name: table}
	}
	return a, nil
}

// chosen returns the one of several tables that a key names.
func chosen(settings object, key, tables string) object {
	name, _ := settings[key].(string)
	all, _ := settings[tables].(object)
	table, _ := all[name].(object)
	return table
}

// variables names those from which the chosen provider takes its key and headers.
func (a account) variables() []string {
	table := chosen(a.settings, "model_provider", "model_providers")
	headers, _ := table["env_http_headers"].(object)
	var names []string
	for _, value := range append(slices.Collect(maps.Values(headers)), table["env_key"]) {
		if name, ok := value.(string); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c config) loggedOut() error {
	if c.keyring {
		return errors.New(`seats cannot share a Codex login that is in the keyring: set cli_auth_credentials_store = "file" in ` +
			userFile("config.toml") + ", then " + loginRemedy)
	}
	return errors.New("codex is not logged in: " + loginRemedy)
}

// billing is empty when Codex needs a login and has none. Unlike account/read, this call needs no network.
func (s *server) billing(ctx context.Context) (string, error) {
	var status struct {
		AuthMethod    string
		RequiresLogin bool `json:"requiresOpenaiAuth"`
	}
	err := s.call(ctx, "getAuthStatus", object{}, &status)
	switch {
	case err != nil || status.RequiresLogin && status.AuthMethod == "":
		return "", err
	case status.AuthMethod == "chatgpt":
		return provider.Subscription, nil
	case status.AuthMethod == "apikey":
		return provider.APIKey, nil
	default:
		return provider.Custom, nil
	}
}
