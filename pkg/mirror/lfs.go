package mirror

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"gitrig/pkg/files"
)

// largeFileRemote is the real repository in the form that Git LFS takes.
func (m Mirror) largeFileRemote() []string {
	url := m.Project.Repo
	if filepath.IsAbs(url) {
		url = "file://" + url
	}
	return []string{"-c", "remote.project.url=" + url, "-c", "lfs.locksverify=false"}
}

// fetchLargeFiles brings in the Git LFS files of a commit on the target, so that clones get them from the mirror.
// It does nothing without git-lfs, where they stay pointers for everyone.
func (m Mirror) fetchLargeFiles(ctx context.Context, commit string) error {
	done := filepath.Join(m.Dir, "large-files-at")
	if last, _ := os.ReadFile(done); string(last) == commit {
		return nil
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return nil //nolint:nilerr // See above.
	}
	uses, err := m.Test(ctx, "grep", "--quiet", "--fixed-strings", "filter=lfs", commit, "--", ":(glob)**/.gitattributes")
	if uses {
		err = m.Do(ctx, append(m.largeFileRemote(), "lfs", "fetch", "project", commit)...)
	}
	if err != nil {
		return fmt.Errorf("project %s: cannot fetch its Git LFS files: %w", m.Name, err)
	}
	return files.Write(done, []byte(commit), 0o644)
}

// PushLargeFiles sends the real repository the Git LFS files that the commits after base bring, as a pre-push hook would.
func (m Mirror) PushLargeFiles(ctx context.Context, base, tip string) error {
	if !files.Exists(filepath.Join(m.Dir, "lfs", "objects")) {
		return nil
	}
	branch, err := m.Branch(ctx)
	if err != nil {
		return err
	}
	update := fmt.Sprintf("%s %[1]s refs/heads/%s %s\n", tip, branch, base)
	// The hooks that git-lfs installs on the side have no place in the mirror.
	args := append(m.largeFileRemote(), "-c", "core.hooksPath=lfs/hooks", "lfs", "pre-push", "project")
	if _, err := m.Output(ctx, strings.NewReader(update), args...); err != nil {
		return fmt.Errorf("project %s: cannot push its Git LFS files: %w", m.Name, err)
	}
	return nil
}
