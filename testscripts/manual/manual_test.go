package manual

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
	"gitrig/testscripts/forges"
	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	hub := forges.GitHub(t)
	harness.Run(t, harness.Verbs{"example": Verb, "forge": hub.Verb}, func(env *testscript.Env) error {
		if filepath.Base(env.WorkDir) == "script-forges" {
			return hub.Setup(env)
		}
		return nil
	}, stranger, world, webhook)
}

// oddGit is a user's git settings that each change what git prints or does by default.
const oddGit = `[color]
	ui = always
[core]
	autocrlf = input
	quotepath = true
[status]
	showUntrackedFiles = no
	short = true
	branch = true
[log]
	decorate = full
	showSignature = true
[diff]
	noprefix = true
[push]
	default = nothing
[merge]
	ff = false
[pull]
	rebase = true
[clone]
	defaultRemoteName = upstream
[safe]
	bareRepository = explicit
`

// stranger moves the user to a long HOME with spaces and a quote in it, and gives them unusual settings for git and tmux.
func stranger(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "Ada's home (and "+strings.Repeat("very ", 20)+"long)")
	rigs := filepath.Join(home, ".local", "state", "gitrig")
	config, err := os.ReadFile(filepath.Join(env.Getenv("HOME"), ".gitconfig"))
	err = errors.Join(err, os.Rename(env.Getenv("HOME"), home), os.MkdirAll(rigs, 0o700), os.Symlink(rigs, env.Getenv("GITRIG_HOME")),
		files.Write(filepath.Join(home, ".gitconfig"), append(config, oddGit...), 0o600),
		files.Write(filepath.Join(home, ".tmux.conf"), []byte("set -g base-index 1\nset -g destroy-unattached on\nno such command\n"), 0o600))
	env.Setenv("HOME", home)
	env.Setenv("GITRIG_HOME", rigs)
	env.Setenv("DEV", filepath.Join(home, "rigs", "shop"))
	env.Setenv("SHOP", filepath.Join(home, "code", "shop"))
	return err
}

// world puts the programs in world/ first on PATH. Its ssh keeps every example on this machine.
// They are links, as a fresh copy cannot be run while another script's forked child still has it open for writing.
func world(env *testscript.Env) error {
	dir := filepath.Join(harness.Source(), "testscripts", "manual", "world")
	programs, err := os.ReadDir(dir)
	for _, program := range programs {
		err = errors.Join(err, os.Symlink(filepath.Join(dir, program.Name()), filepath.Join(env.WorkDir, ".bin", program.Name())))
	}
	return err
}

// webhook serves $WEBHOOK, and keeps the last body that it got in the file "posted".
func webhook(env *testscript.Env) error {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = files.Write(filepath.Join(env.WorkDir, "posted"), body, 0o644)
	}))
	env.Defer(server.Close)
	env.Setenv("WEBHOOK", server.URL)
	return nil
}
