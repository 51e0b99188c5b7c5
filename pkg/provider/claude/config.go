package claude

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

type object = map[string]any

// config is a seat's own Claude Code directory. It shares nothing with the user's but the login.
type config struct {
	dir string
	env map[string]string
}

func (c config) path(parts ...string) string {
	return filepath.Join(append([]string{c.dir}, parts...)...)
}

func (c config) getenv(name string) string { return cmp.Or(c.env[name], os.Getenv(name)) }

func (c config) environ() []string {
	var env []string
	for name, value := range c.env {
		env = append(env, name+"="+value)
	}
	return env
}

// defaults are the variables that a seat gets unless its own `env` sets them.
func defaults() map[string]string {
	return map[string]string{
		// No updates, surveys or remotely switched dialogs, and no model calls for titles.
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"CLAUDE_CODE_DISABLE_TERMINAL_TITLE":       "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":          "1",
		// Nothing may start a turn in an idle seat, so long commands run in the foreground.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
		"CLAUDE_CODE_DISABLE_CRON":             "1",
		"BASH_DEFAULT_TIMEOUT_MS":              "1200000",
		"BASH_MAX_TIMEOUT_MS":                  "7200000",
		// Its own ten retries would hide a 429 for three minutes. The rig retries, and spaces the seats out.
		"CLAUDE_CODE_MAX_RETRIES": "2",
		// Each seat would clone it, with the user's SSH key.
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
	}
}

// configure writes the directory afresh at each launch, keeping the sessions.
func configure(launch provider.Launch, instructions string) (config, error) {
	own := userFiles()
	user, err := readAccount(own)
	if err != nil {
		return config{}, err
	}
	c := config{dir: filepath.Join(launch.AgentDir, "claude"), env: defaults()}
	maps.Copy(c.env, user.env)
	maps.DeleteFunc(c.env, func(name, _ string) bool { return os.Getenv(name) != "" })
	c.env["CLAUDE_CONFIG_DIR"], c.env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = c.dir, own.store
	if launch.Confined {
		// Root may skip permissions only inside a sandbox, which this is.
		c.env["IS_SANDBOX"] = "1"
	}
	return c, errors.Join(
		files.WriteJSON(c.path("settings.json"), user.settings),
		files.WriteJSON(c.path("gitrig.json"), c.settings(launch)),
		files.Write(c.path("guidance.md"), []byte(instructions), 0o600),
		files.WriteJSON(c.path("rig", ".claude-plugin", "plugin.json"), object{"name": "rig"}),
		agent.CopySkills(c.path("rig", "skills"), launch.Skills),
		c.writeSubagents(launch.Subagents),
		c.answerDialogs(launch, user),
		os.RemoveAll(c.path("sessions")),
	)
}

// writeSubagents puts them in the rig's plugin, where Claude Code lets none set hooks, servers or a permission mode.
func (c config) writeSubagents(subagents []provider.Subagent) error {
	err := os.RemoveAll(c.path("rig", "agents"))
	for _, subagent := range subagents {
		err = errors.Join(err, files.Write(c.path("rig", "agents", subagent.Name+".md"), []byte(subagent.Definition+"\n"), 0o600))
	}
	return err
}

// answerDialogs records the answers to the questions of a first start.
func (c config) answerDialogs(launch provider.Launch, user account) error {
	state, _ := files.ReadJSON[object](c.path(".claude.json"))
	if state == nil {
		state = object{}
	}
	trusted := object{"hasTrustDialogAccepted": true, "hasClaudeMdExternalIncludesWarningShown": true}
	state["projects"] = object{launch.Dir: trusted, agent.Real(launch.Dir): trusted}
	state["hasCompletedOnboarding"], state["resumeReturnDismissed"] = true, true
	delete(state, "oauthAccount")
	if user.profile != nil {
		state["oauthAccount"] = user.profile
	}
	// Only a key that the operator chose gets this far. Claude Code knows it by its end.
	if key := c.getenv("ANTHROPIC_API_KEY"); key != "" {
		state["customApiKeyResponses"] = object{"approved": []string{key[max(0, len(key)-20):]}, "rejected": []string{}}
	}
	return files.WriteJSON(c.path(".claude.json"), state)
}

// settings go on the command line, where they outrank the project's own.
func (c config) settings(launch provider.Launch) object {
	call := object{"type": "command", "command": "exec " + shellquote.Join(launch.Binary, "hook", c.hookSocket())}
	hooks := object{}
	for _, event := range []string{sessionStart, promptSubmit, permissionRequest, notification, stop, stopFailure} {
		hooks[event] = []object{{"hooks": []object{call}}}
	}
	return object{
		"hooks":                             hooks,
		"statusLine":                        call,
		"disableAllHooks":                   false,
		"permissions":                       permissions(launch),
		"sandbox":                           ownSandbox(launch),
		"skipDangerousModePermissionPrompt": true,
		"crossSessionInbound":               "accept",
		// Without these it adds a URL handler to the user's desktop, and animates a screen that no one sees.
		"prefersReducedMotion":        true,
		"disableDeepLinkRegistration": "disable",
		// Each of these would call the model while the seat is idle or held.
		"autoContinueAtUsageLimit": false,
		"promptSuggestionEnabled":  false,
		"awaySummaryEnabled":       false,
		"idleCompaction":           false,
	}
}

// ownSandbox amends Claude Code's own sandbox, which a project may turn on. In it STATE is read-only and the clone
// has files that git cannot add. In an environment it may be unable to start, and is not needed.
func ownSandbox(launch provider.Launch) object {
	if launch.Confined {
		return object{"enabled": false}
	}
	return object{"excludedCommands": []string{"gitrig *", "git *"}}
}

func (c config) hookSocket() string { return c.path("hook.sock") }

func (c config) arguments(launch provider.Launch, resume string) []string {
	mode := "acceptEdits"
	if launch.Confined {
		mode = "bypassPermissions"
	}
	args := []string{
		program.Name, "--settings", c.path("gitrig.json"), "--permission-mode", mode, "--name=" + launch.Seat,
		"--append-system-prompt-file", c.path("guidance.md"), "--plugin-dir", c.path("rig"),
		// A project's .mcp.json would raise a dialog.
		"--strict-mcp-config", "--no-chrome",
	}
	if launch.Model != "" {
		args = append(args, "--model="+launch.Model)
	}
	if resume != "" {
		// With the snapshot on, a resumed session would keep its old guidance.
		args = append(args, "--resume="+resume, "--system-prompt-snapshot", "off")
	}
	return args
}

// buildTools run without asking. Claude Code itself allows commands that only read, and file commands inside the clone.
const buildTools = `gitrig git sh bash env timeout time xargs test true false exit export set printf sleep seq tee awk sed jq yq
	diff patch chmod ln mktemp tar gzip unzip make just task cmake ninja meson bazel ctest gcc g++ cc clang clang++
	go gofmt goimports golangci-lint staticcheck cargo rustc rustfmt node npm npx pnpm yarn bun deno tsc eslint prettier
	python python3 pip pip3 uv poetry pytest tox ruff mypy black java javac mvn gradle dotnet ruby bundle rake rspec
	php composer mix swift zig dart flutter perl shellcheck sqlite3`

func permissions(launch provider.Launch) object {
	// These wait for a person, leave the clone, or start turns that the rig did not admit.
	deny := []string{"AskUserQuestion", "EnterPlanMode", "EnterWorktree", "ScheduleWakeup", "Monitor", "RemoteTrigger"}
	if launch.Confined {
		return object{"deny": deny}
	}
	allow := []string{"Skill", "WebSearch", "Bash(./*)", "Bash(bin/*)", "Bash(scripts/*)", "Bash(.venv/bin/*)", "Bash(node_modules/.bin/*)"}
	for tool := range strings.FieldsSeq(buildTools) {
		allow = append(allow, "Bash("+tool+" *)")
	}
	// A rule that Claude Code cannot parse raises a dialog, so the other lines are left to isRoutine.
	for _, words := range agent.SimpleCommands(launch.Allowed) {
		allow = append(allow, "Bash("+strings.Join(words, " ")+" *)")
	}
	// A rule's path is absolute when it starts with two slashes.
	for _, dir := range readable(launch) {
		allow = append(allow, fmt.Sprintf("Read(/%s/**)", dir), fmt.Sprintf("Read(/%s/**)", agent.Real(dir)))
	}
	return object{"allow": allow, "deny": deny, "additionalDirectories": editable(launch)}
}

// editable lists where the agent itself may change files. The rig's other directories are for gitrig and git to write,
// which this guard does not follow into their own processes.
func editable(launch provider.Launch) []string {
	dirs := slices.DeleteFunc(slices.Clone(launch.Writable), func(dir string) bool { return !home.Within(dir, launch.Dir) })
	return append(dirs, os.TempDir())
}

func readable(launch provider.Launch) []string {
	return slices.Concat(launch.Readable, launch.Writable, []string{launch.AgentDir})
}
