package mirror

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
)

// IsLocal reports whether the real repository is on this machine, where asking it costs nothing.
func (m Mirror) IsLocal() bool {
	return filepath.IsAbs(m.Project.Repo) || strings.HasPrefix(m.Project.Repo, "file://")
}

// LocalDir returns the directory of the real repository, if that is on this machine.
func (m Mirror) LocalDir() (string, bool) {
	dir, isURL := strings.CutPrefix(m.Project.Repo, "file://")
	if decoded, err := url.PathUnescape(dir); isURL && err == nil {
		dir = decoded
	}
	return filepath.Clean(dir), m.IsLocal() && files.Exists(dir)
}

// checkout returns the work tree that is the real repository, or "" if that is bare or elsewhere.
func (m Mirror) checkout() string {
	if dir, local := m.LocalDir(); local && files.Exists(filepath.Join(dir, ".git")) {
		return dir
	}
	return ""
}

// CheckoutHooks names the hooks that check commits in the operator's checkout, and that a clone of it does not get.
func (m Mirror) CheckoutHooks(ctx context.Context) []string {
	dir := m.checkout()
	if dir == "" {
		return nil
	}
	// Hooks that the user has set for all repositories do run in a clone.
	setting, _ := git.At(dir).Run(ctx, "config", "--show-scope", "core.hooksPath")
	hooks, err := git.At(dir).Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil || strings.HasPrefix(setting, "global\t") || strings.HasPrefix(setting, "system\t") {
		return nil
	}
	return slices.DeleteFunc([]string{"pre-commit", "prepare-commit-msg", "commit-msg", "pre-push"}, func(name string) bool {
		info, err := os.Stat(filepath.Join(hooks, name))
		return err != nil || info.Mode()&0o111 == 0
	})
}
