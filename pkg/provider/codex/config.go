package codex

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

type object = map[string]any

// config is a seat's own CODEX_HOME. It shares nothing with the user's but the login.
type config struct {
	dir     string
	env     []string
	keyring bool
}

func (c config) path(name string) string { return filepath.Join(c.dir, name) }

// configure writes the directory afresh at each launch, keeping the sessions.
func configure(launch provider.Launch, instructions string) (config, error) {
	user, err := readAccount()
	if err != nil {
		return config{}, err
	}
	c := config{dir: filepath.Join(launch.AgentDir, "codex"), keyring: user.keyring}
	c.env = []string{"CODEX_HOME=" + c.dir}
	trusted := object{"trust_level": "trusted"}
	settings := object{
		"developer_instructions":      instructions,
		"projects":                    object{launch.Dir: trusted, agent.Real(launch.Dir): trusted},
		"check_for_update_on_startup": false,
		"cli_auth_credentials_store":  "file",
		// A login shell would reset PATH, and lose gitrig.
		"allow_login_shell": false,
		// A project's hooks would raise a dialog, and goals start turns that the rig did not admit.
		"features": object{"shell_snapshot": false, "hooks": false, "goals": false, "apps": false, "plugins": false},
		"notice":   object{"hide_rate_limit_model_nudge": true, "hide_full_access_warning": true},
		"tui":      object{"animations": false},
	}
	maps.Copy(settings, user.settings)
	if launch.Model != "" {
		settings["model"] = launch.Model
	}
	settings["approval_policy"], settings["sandbox_mode"] = guard(launch)
	if !launch.Confined {
		caches, env, err := caches(launch.AgentDir)
		if err != nil {
			return c, err
		}
		c.env = append(c.env, env...)
		settings["sandbox_workspace_write"] = object{"network_access": true, "writable_roots": append(writable(launch), caches...)}
	}
	data, err := toml.Marshal(settings)
	if err != nil {
		return c, err
	}
	return c, errors.Join(
		files.Write(c.path("config.toml"), data, 0o600),
		files.Write(c.path("rules/gitrig.rules"), rules(launch), 0o600),
		agent.CopySkills(c.path("skills"), launch.Skills),
		c.link("auth.json"), c.link(".env"),
	)
}

func guard(launch provider.Launch) (approval, sandbox string) {
	if launch.Confined {
		return "never", "danger-full-access"
	}
	return "on-request", "workspace-write"
}

// link shares one of the user's files. A copy of the login would log the user out, as its refresh token works once.
func (c config) link(name string) error {
	if err := os.RemoveAll(c.path(name)); err != nil {
		return err
	}
	return os.Symlink(userFile(name), c.path(name))
}

// writable lists each .git by name, as Codex's sandbox otherwise keeps them read-only.
func writable(launch provider.Launch) []string {
	var roots []string
	for _, dir := range slices.Concat([]string{launch.Dir}, launch.Writable) {
		if files.Exists(dir) {
			roots = append(roots, agent.Real(dir))
		}
		// An empty .git is only another seat's sandbox holding the name for a moment.
		if files.Exists(filepath.Join(dir, ".git", "HEAD")) {
			roots = append(roots, agent.Real(filepath.Join(dir, ".git")))
		}
	}
	return roots
}

// caches returns the directories in which build tools keep downloads and results. The sandbox cannot create one, so a
// tool whose usual directory is missing is pointed at one of the seat's own.
func caches(agentDir string) (dirs, env []string, err error) {
	home, own := os.Getenv("HOME"), filepath.Join(agentDir, "cache")
	dirs = []string{own}
	for _, cache := range []struct{ variable, usual string }{
		{"XDG_CACHE_HOME", ".cache"}, {"GOMODCACHE", ""}, {"GOPATH", "go/pkg"}, {"npm_config_cache", ".npm"},
		{"CARGO_HOME", ".cargo"}, {"GRADLE_USER_HOME", ".gradle"}, {"NUGET_PACKAGES", ".nuget/packages"},
		{"GOCACHE", ""}, {"", "Library/Caches"}, {"", ".m2"}, {"", ".gem"}, {"", ".bundle"}, {"", ".yarn"},
		{"", ".bun/install/cache"}, {"", ".local/share/pnpm/store"}, {"", ".local/share/uv"}, {"", ".pub-cache"},
	} {
		switch chosen, usual := os.Getenv(cache.variable), filepath.Join(home, cache.usual); {
		case filepath.IsAbs(chosen):
			dirs = append(dirs, filepath.SplitList(chosen)[0])
			_ = os.MkdirAll(dirs[len(dirs)-1], 0o700) // the tool itself reports a directory that cannot be made
		case cache.usual != "" && files.Exists(usual):
			dirs = append(dirs, agent.Real(usual))
		case cache.usual != "" && cache.variable != "":
			env = append(env, cache.variable+"="+filepath.Join(own, cache.variable))
		}
	}
	return dirs, env, os.MkdirAll(own, 0o700)
}

// rules lets gitrig and the project's own commands run without asking, and with all that they have when the tick runs them.
func rules(launch provider.Launch) []byte {
	// Codex stops at any forced removal, even with its guard off. With it on, a refusal that names the way round costs no wait.
	if launch.Confined {
		return []byte(`prefix_rule(pattern=["rm"], decision="allow")` + "\n")
	}
	out := []byte(`prefix_rule(pattern=["rm", ["-f", "-rf", "-fr"]], decision="forbidden", justification="use rm or rm -r, without -f")` + "\n")
	for _, words := range append(agent.SimpleCommands(launch.Allowed), []string{"gitrig"}) {
		pattern, _ := json.Marshal(words)
		out = fmt.Appendf(out, "prefix_rule(pattern=%s, decision=\"allow\")\n", pattern)
	}
	return out
}
