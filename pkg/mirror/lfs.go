package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"gitrig/pkg/files"
)

func (m Mirror) largeFiles() string { return filepath.Join(m.Dir, "lfs", "objects") }

func (m Mirror) hasLargeFiles() bool { return files.Exists(m.largeFiles()) }

// lfs runs git-lfs with the real repository as the remote "project". The hooks that it installs on the side have no
// place in the mirror.
func (m Mirror) lfs(ctx context.Context, input string, args ...string) error {
	url := m.Project.Repo
	if filepath.IsAbs(url) {
		url = "file://" + url
	}
	config := []string{"-c", "remote.project.url=" + url, "-c", "lfs.locksverify=false", "-c", "core.hooksPath=lfs/hooks", "lfs"}
	_, err := m.Output(ctx, strings.NewReader(input), append(config, args...)...)
	return err
}

// fetchLargeFiles brings in the Git LFS files of a commit on the target, so that clones get them from the mirror.
// It does nothing without git-lfs, where they stay pointers for everyone.
func (m Mirror) fetchLargeFiles(ctx context.Context, commit string) error {
	done := filepath.Join(m.Dir, "large-files-at")
	last, _ := os.ReadFile(done)
	if _, err := exec.LookPath("git-lfs"); err != nil || string(last) == commit {
		return nil //nolint:nilerr // See above.
	}
	const attributes = ":(glob)**/.gitattributes"
	// Comparing two commits costs what changed between them, and searching one costs the whole tree.
	if len(last) == 0 || m.hasLargeFiles() || m.Do(ctx, "diff-tree", "-r", "--quiet", string(last), commit, "--", attributes) != nil {
		uses, err := m.Test(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", commit, "--", attributes)
		if uses {
			err = errors.Join(os.MkdirAll(m.largeFiles(), 0o755), m.lfs(ctx, "", "fetch", "project", commit))
		}
		if err != nil {
			return fmt.Errorf("project %s: cannot fetch its Git LFS files: %w", m.Name, err)
		}
	}
	return files.Write(done, []byte(commit), 0o644)
}

// PushLargeFiles sends the real repository the Git LFS files that the commits after base bring, as a pre-push hook would.
func (m Mirror) PushLargeFiles(ctx context.Context, base, tip string) error {
	if !m.hasLargeFiles() {
		return nil
	}
	branch, err := m.Branch(ctx)
	if err != nil {
		return err
	}
	update := fmt.Sprintf("%s %[1]s refs/heads/%s %s\n", tip, branch, base)
	if err := m.lfs(ctx, update, "pre-push", "project"); err != nil {
		return fmt.Errorf("project %s: cannot push its Git LFS files: %w", m.Name, err)
	}
	return nil
}
