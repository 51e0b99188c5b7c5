// Package service has the user's service manager keep a rig through a logout, and bring it back after a reboot.
package service

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/seat"
)

// Manager is a system's way of starting a user's programs.
type Manager string

// The managers.
const (
	Systemd Manager = "systemd"
	Launchd Manager = "launchd"
)

// Native is this system's manager.
func Native() Manager {
	if runtime.GOOS == "darwin" {
		return Launchd
	}
	return Systemd
}

// Verb is the verb of `gitrig service` that the manager runs: `up`, unless the operator last ran `down`.
const Verb = "start"

// File is a unit or an agent, with the commands that put it into and out of effect.
type File struct {
	Path, Content   string
	Enable, Disable string
}

// For returns the rig's file for a manager, with the variables that this process would pass on to seats.
func For(h home.Rig, manager Manager) (File, error) {
	command := []string{h.Binary(), "service", Verb, "--rig", h.Name}
	env := variables(h)
	for _, word := range slices.Concat(command, env) {
		if strings.ContainsFunc(word, unicode.IsControl) {
			return File{}, fault.Invalid.Errorf("%q holds a control character, which a service file cannot: change it", word)
		}
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return File{}, err
	}
	switch manager {
	case Systemd:
		config := os.Getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(config) {
			config = filepath.Join(user, ".config")
		}
		name := "gitrig-" + h.Name + ".service"
		return File{
			Path: filepath.Join(config, "systemd", "user", name), Content: unit(h, command, env),
			Enable:  "systemctl --user daemon-reload && systemctl --user enable --now " + name + " && loginctl enable-linger",
			Disable: "systemctl --user disable " + name,
		}, nil
	case Launchd:
		label := "gitrig." + h.Name
		return File{
			Path: filepath.Join(user, "Library", "LaunchAgents", label+".plist"), Content: agent(h, label, command, env),
			Enable:  "launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/" + label + ".plist",
			Disable: "launchctl bootout gui/$(id -u)/" + label,
		}, nil
	}
	return File{}, fault.Invalid.Errorf("%q is not a service manager: use %s or %s", manager, Systemd, Launchd)
}

// variables leaves out what is only good until the next login, and every key and token.
func variables(h home.Rig) []string {
	env := slices.DeleteFunc(seat.BaseEnviron(h), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "TMPDIR" || name == "GITRIG_LIVE" || name == "PATH"
	})
	for _, name := range []string{"PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func unit(h home.Rig, command, env []string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	var b strings.Builder
	fmt.Fprintf(&b, "[Unit]\nDescription=gitrig rig %s\n\n[Service]\nType=oneshot\nRemainAfterExit=yes\n", h.Name)
	b.WriteString("# Stopping or restarting the unit must not end seats in mid-turn: `gitrig down` stops the rig.\nKillMode=process\n")
	b.WriteString("OOMPolicy=continue\nRestart=on-failure\nRestartSec=30\n")
	for _, entry := range env {
		fmt.Fprintf(&b, "Environment=\"%s\"\n", quote.Replace(entry))
	}
	// The colon turns off the expansion of variables. systemd refuses a quote in a program's path, but not in an argument.
	fmt.Fprintf(&b, "ExecStart=:/bin/sh -c 'exec \"$@\"' gitrig \"%s\" %s\n", quote.Replace(command[0]), strings.Join(command[1:], " "))
	b.WriteString("\n[Install]\nWantedBy=default.target\n")
	return b.String()
}

func agent(h home.Rig, label string, command, env []string) string {
	var b strings.Builder
	element := func(indent, name, content string) {
		b.WriteString(indent + "<" + name + ">")
		_ = xml.EscapeText(&b, []byte(content))
		b.WriteString("</" + name + ">\n")
	}
	b.WriteString(xml.Header + "<plist version=\"1.0\">\n<dict>\n")
	element("  ", "key", "Label")
	element("  ", "string", label)
	b.WriteString("  <key>ProgramArguments</key>\n  <array>\n")
	for _, word := range command {
		element("    ", "string", word)
	}
	b.WriteString("  </array>\n  <key>EnvironmentVariables</key>\n  <dict>\n")
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		element("    ", "key", name)
		element("    ", "string", value)
	}
	b.WriteString("  </dict>\n  <key>RunAtLoad</key>\n  <true/>\n  <key>AbandonProcessGroup</key>\n  <true/>\n")
	element("  ", "key", "StandardErrorPath")
	element("  ", "string", h.Logs("service.log"))
	b.WriteString("</dict>\n</plist>\n")
	return b.String()
}
