package backup

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/text"
)

// maxUncommitted is the largest uncommitted file that is backed up. Forges refuse a whole push for one large file.
const maxUncommitted = 10 << 20

// secretNames are the names that files of secrets usually have, in lower case.
var secretNames = []string{
	".env*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.tfvars", "*.tfstate*", "id_rsa", "id_ecdsa", "id_ed25519",
	".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", "auth.json",
}

// A file of data, as opposed to code, is taken for secret if its name has one of these words.
var (
	secretWords    = []string{"secret", "credential", "password", "token"}
	dataExtensions = []string{"", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini"}
)

// secretLine matches a private key or a well-known service's token, in git's syntax.
const secretLine = `-----BEGIN [A-Z ]*PRIVATE KEY|(^|[^A-Za-z0-9])(sk-[A-Za-z0-9_-]{24}|gh[pousr]_[A-Za-z0-9]{30}|github_pat_|glpat-|xox[abp]-|AKIA[A-Z0-9]{16})`

func hasSecretName(file string) bool {
	name := strings.ToLower(path.Base(file))
	return slices.ContainsFunc(secretNames, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	}) || slices.Contains(dataExtensions, path.Ext(strings.TrimPrefix(name, "."))) &&
		slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
}

// screen returns a commit of a work tree with the changes undone that look secret or are large: no one chose to commit them.
// The same commit always gives the same result.
func (c *contents) screen(ctx context.Context, mirror git.Repo, id, commit string) (string, error) {
	undone, undo, err := unfitChanges(ctx, mirror, commit)
	if err != nil || len(undone) == 0 {
		return commit, err
	}
	c.remarks = append(c.remarks, fmt.Sprintf("not in the backup, as they look secret or are over %d MiB: ticket %s's uncommitted %s",
		maxUncommitted>>20, id, text.Some(undone)))
	scratch, err := os.MkdirTemp(c.ledger.Home.Private(), "backup-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	mirror.Env = []string{"GIT_INDEX_FILE=" + scratch + "/index"}
	if err := mirror.Do(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := mirror.Output(ctx, strings.NewReader(undo), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := mirror.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return fixedCommit(ctx, mirror, tree, "-m", "Unfinished work", "-p", commit+"^")
}

// unfitChanges names the files whose change in a commit must stay here, and gives the index entries that undo them.
func unfitChanges(ctx context.Context, mirror git.Repo, commit string) (files []string, undo string, err error) {
	changed := func(options ...string) ([]string, error) {
		out, err := mirror.Run(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d"}, options, []string{commit + "^", commit})...)
		return git.Fields(out), err
	}
	// Each change is ":OLDMODE NEWMODE OLDID NEWID STATUS", and then its path.
	changes, err := changed()
	if err != nil || len(changes) == 0 {
		return nil, "", err
	}
	revealing, err := changed("--name-only", "-G"+secretLine)
	if err != nil {
		return nil, "", err
	}
	var blobs, entries strings.Builder
	for change := range slices.Chunk(changes, 2) {
		fmt.Fprintln(&blobs, strings.Fields(change[0])[3])
	}
	sizes, err := mirror.Output(ctx, strings.NewReader(blobs.String()), "cat-file", "--batch-check=%(objectsize)")
	for i, line := range slices.Collect(strings.Lines(sizes)) {
		size, _ := strconv.Atoi(strings.TrimSpace(line)) // a submodule's commit has none
		if old, file := strings.Fields(changes[2*i][1:]), changes[2*i+1]; size > maxUncommitted || hasSecretName(file) || slices.Contains(revealing, file) {
			files = append(files, file)
			fmt.Fprintf(&entries, "%s %s\t%s\x00", old[0], old[2], file)
		}
	}
	return files, entries.String(), err
}
