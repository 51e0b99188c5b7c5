package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
)

func TestOnlyTheChosenProviderCarriesOver(t *testing.T) {
	const user = `model = "usual"
profile = "work"
notify = ["left-behind"]
mcp_servers.tool.command = "left-behind"
[profiles.work]
model = "work-model"
model_provider = "gateway"
sandbox_mode = "left-behind"
[model_providers.gateway]
base_url = "https://gateway.example.com/v1"
env_key = "GATEWAY_KEY"
env_http_headers.Team = "GATEWAY_TEAM"
[model_providers.other]
experimental_bearer_token = "left-behind"
`
	for name, saved := range map[string]string{"plain": user, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(user, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("HOME", dir)
			t.Setenv("CODEX_HOME", filepath.Join(dir, "elsewhere"))
			if err := files.Write(userFile("config.toml"), []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			c, err := configure(provider.Launch{Dir: dir, AgentDir: filepath.Join(dir, "agent"), Confined: true}, "")
			if err != nil {
				t.Fatal(err)
			}
			written, _ := os.ReadFile(c.path("config.toml"))
			if got := string(written); strings.Contains(got, "left-behind") || !strings.Contains(got, "work-model") || !strings.Contains(got, "gateway.example.com") {
				t.Errorf("the seat's config.toml is\n%s", got)
			}
			if got := New().Needs().Variables; !slices.Equal(got, []string{"GATEWAY_KEY", "GATEWAY_TEAM", "CODEX_HOME"}) {
				t.Errorf("it needs the variables %q", got)
			}
		})
	}
}

func TestADamagedConfigIsNamed(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	if err := files.Write(userFile("config.toml"), []byte("model_provider = "), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readAccount(); err == nil || !strings.Contains(err.Error(), userFile("config.toml")) {
		t.Errorf("the error is %v", err)
	}
}
