package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

const loginRemedy = "run `claude auth login` in a terminal of your own"

const notLoggedIn = "claude is not logged in: " + loginRemedy + ". A key in your shell reaches a seat only through its `env` in seats.json"

// ownFiles are the user's own files. Seats read them, and only Claude Code's renewal of the login writes one.
type ownFiles struct {
	store       string // where the login is kept; empty for the default place, which on macOS is the keychain
	settings    string
	state       string
	credentials string
}

func userFiles() ownFiles {
	chosen, home := os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("HOME")
	store, ok := os.LookupEnv("CLAUDE_SECURESTORAGE_CONFIG_DIR")
	if !ok {
		store = chosen
	}
	return ownFiles{
		store:       store,
		settings:    filepath.Join(cmp.Or(chosen, filepath.Join(home, ".claude")), "settings.json"),
		state:       filepath.Join(cmp.Or(chosen, home), ".claude.json"),
		credentials: filepath.Join(cmp.Or(store, filepath.Join(home, ".claude")), ".credentials.json"),
	}
}

// account is the part of the user's set-up that chooses the model's provider and the login.
type account struct {
	settings map[string]any
	env      map[string]string
	profile  json.RawMessage // who is signed in; it holds no secret
}

var (
	accountSettings = []string{
		"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh",
		"forceLoginMethod", "forceLoginOrgUUID", "model", "modelOverrides",
	}
	accountPrefixes = []string{
		"ANTHROPIC_", "AWS_", "AZURE_", "GOOGLE_", "CLOUD_ML_", "VERTEX_", "NODE_EXTRA_CA_CERTS",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
		"CLAUDE_CODE_SKIP_BEDROCK_AUTH", "CLAUDE_CODE_SKIP_VERTEX_AUTH", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
		"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_CLIENT_", "CLAUDE_CODE_API_KEY_HELPER_", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
	}
)

func readAccount(files ownFiles) (account, error) {
	var settings map[string]any
	var state struct {
		OAuthAccount  json.RawMessage `json:"oauthAccount"`
		PrimaryAPIKey string          `json:"primaryApiKey"`
	}
	if err := errors.Join(agent.ReadUserFile(files.settings, json.Unmarshal, &settings), agent.ReadUserFile(files.state, json.Unmarshal, &state)); err != nil {
		return account{}, err
	}
	a := account{settings: map[string]any{}, env: map[string]string{}, profile: state.OAuthAccount}
	for _, key := range accountSettings {
		if value, ok := settings[key]; ok {
			a.settings[key] = value
		}
	}
	// A Console login is a key in the state file. It reaches the seat as a variable, so no second copy is stored.
	if state.PrimaryAPIKey != "" && os.Getenv("CLAUDE_CODE_OAUTH_TOKEN") == "" && !hasPlanLogin(files) {
		a.env["ANTHROPIC_API_KEY"] = state.PrimaryAPIKey
	}
	env, _ := settings["env"].(map[string]any)
	for name, value := range env {
		if slices.ContainsFunc(accountPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			a.env[name] = fmt.Sprint(value)
		}
	}
	return a, nil
}

func hasPlanLogin(files ownFiles) bool {
	var credentials struct {
		Plan *struct{} `json:"claudeAiOauth"`
	}
	return agent.ReadUserFile(files.credentials, json.Unmarshal, &credentials) == nil && credentials.Plan != nil
}

// login is what `claude auth status` prints.
type login struct {
	LoggedIn  bool   `json:"loggedIn"`
	Method    string `json:"authMethod"`
	Provider  string `json:"apiProvider"`
	KeySource string `json:"apiKeySource"`
	ExpiresAt any    `json:"loginExpiresAt"`
}

func (c config) login(ctx context.Context) (login, error) {
	var status login
	// It exits 1 when logged out, and still prints the status.
	out, err := agent.Output(ctx, c.dir, []string{program.Name, "auth", "status"}, c.environ()...)
	if unread := json.Unmarshal(out, &status); unread != nil {
		return status, fmt.Errorf("`claude auth status` gave no status (%w): update it with `%s`", cmp.Or(err, unread), program.Install)
	}
	return status, nil
}

func (c config) billing(l login) string {
	switch {
	case !l.LoggedIn:
		return ""
	case l.Provider != "firstParty" || c.getenv("ANTHROPIC_AUTH_TOKEN") != "":
		return provider.Custom
	case l.KeySource == "" && (l.Method == "claude.ai" || l.Method == "oauth_token"):
		return provider.Subscription
	default:
		return provider.APIKey
	}
}

func (l login) same(other login) bool { return fmt.Sprint(l) == fmt.Sprint(other) }
