package backup

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/rig"
)

// rigFiles is a copy of DEV and LIVE that is fit to leave the machine.
type rigFiles struct {
	git.Repo
	tips    refs
	secrets []string // the variables whose values were taken out
}

// copyFiles makes the copy. If any commit has a secret written out, it and those after it are made anew with ${NAME}
// in its place, since a secret that has been mended is still in the history.
func (c *contents) copyFiles(ctx context.Context) (rigFiles, error) {
	f := rigFiles{Repo: git.At(c.ledger.Home.Private("backup.git"))}
	// What a killed backup has left is no use.
	if err := os.RemoveAll(f.Dir); err != nil {
		return f, err
	}
	err := git.At(c.ledger.Home.Private()).Do(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", f.Dir)
	if err == nil {
		err = fetch(ctx, f.Repo, c.ledger.Home.Live(), c.live+":refs/heads/"+liveRef)
	}
	if err == nil && c.dev != "" {
		err = fetch(ctx, f.Repo, c.devDir, c.dev+":refs/heads/"+devRef)
	}
	if err == nil {
		err = f.dropSecrets(ctx)
	}
	if err != nil {
		return f, fmt.Errorf("copying the rig's files: %w", err)
	}
	listing, err := f.Run(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)")
	if f.tips = parseRefs(listing, "refs/heads/"); err != nil {
		return f, err
	}
	nothing, err := f.Output(ctx, strings.NewReader(""), "mktree")
	if err == nil {
		f.tips[formatRef()], err = fixedCommit(ctx, f.Repo, strings.TrimSpace(nothing), "-m", "A backup of a rig, which `gitrig restore` reads")
	}
	return f, err
}

// fixedCommit commits a tree so that the same arguments always give the same commit.
func fixedCommit(ctx context.Context, repo git.Repo, tree string, options ...string) (string, error) {
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		repo.Env = append(slices.Clip(repo.Env), role+"NAME=gitrig", role+"EMAIL=gitrig@gitrig.invalid", role+"DATE=@1 +0000")
	}
	return repo.Run(ctx, slices.Concat([]string{"commit-tree", "--no-gpg-sign"}, options, []string{tree})...)
}

// version is one content of one file.
type version struct {
	file  string
	saved []byte
}

func (f *rigFiles) dropSecrets(ctx context.Context) error {
	// The history names each content by its id, so another id gives another history.
	history, err := f.Output(ctx, nil, "fast-export", "--no-data", "--reencode=no", "--branches")
	if err != nil {
		return err
	}
	versions, err := f.versions(ctx, history)
	if err != nil {
		return err
	}
	var ids []string
	for id, v := range versions {
		mended, secrets := rig.WithoutSecrets(v.file, v.saved)
		if len(secrets) == 0 {
			continue
		}
		stored, err := f.Output(ctx, bytes.NewReader(mended), "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		f.secrets, ids = append(f.secrets, secrets...), append(ids, id, strings.TrimSpace(stored))
	}
	f.secrets = slices.Compact(slices.Sorted(slices.Values(f.secrets)))
	// A remote refuses the history of a shallow clone, so that is made anew too, with a first commit of its own.
	shallow := filepath.Join(f.Dir, "shallow")
	if len(ids) == 0 && !files.Exists(shallow) {
		return nil
	}
	_, err = f.Output(ctx, strings.NewReader(strings.NewReplacer(ids...).Replace(history)), "fast-import", "--quiet", "--force")
	return errors.Join(err, os.RemoveAll(shallow))
}

// versions returns, by id, each content that a file of variables has had.
func (f *rigFiles) versions(ctx context.Context, history string) (map[string]*version, error) {
	var wanted strings.Builder
	for line := range strings.Lines(history) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[0] == "M" && slices.Contains(rig.VariableFiles, fields[3]) {
			fmt.Fprintln(&wanted, fields[2], fields[3])
		}
	}
	out, err := f.Output(ctx, strings.NewReader(wanted.String()), "cat-file", "--batch=%(objectname) %(objectsize) %(rest)")
	versions := map[string]*version{}
	for batch := bufio.NewReader(strings.NewReader(out)); ; {
		header, end := batch.ReadString('\n')
		if end != nil {
			return versions, err
		}
		var id, file string
		var size int
		// A line of a commit's message can look like a change, and names nothing.
		if n, _ := fmt.Sscan(header, &id, &size, &file); n == 3 {
			content := make([]byte, size+1)
			_, _ = io.ReadFull(batch, content) // it is all in memory
			versions[id] = &version{file: file, saved: content[:size]}
		}
	}
}
