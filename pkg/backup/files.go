package backup

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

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
	f.tips = parseRefs(listing, "refs/heads/")
	return f, err
}

// version is one content of one file.
type version struct {
	file          string
	saved, mended []byte // mended is nil if it cannot be parsed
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
	var secrets []rig.Secret
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		var found []rig.Secret
		v := versions[id]
		v.mended, found, _ = rig.WithoutSecrets(v.file, v.saved)
		secrets = append(secrets, found...)
	}
	if len(secrets) == 0 {
		return nil
	}
	var values, ids []string
	for _, secret := range secrets {
		f.secrets, values = append(f.secrets, secret.Name), append(values, secret.Value, "${"+secret.Name+"}")
	}
	f.secrets = slices.Compact(slices.Sorted(slices.Values(f.secrets)))
	for id, v := range versions {
		if v.mended == nil {
			v.mended = []byte(strings.NewReplacer(values...).Replace(string(v.saved)))
		}
		if bytes.Equal(v.mended, v.saved) {
			continue
		}
		mended, err := f.Output(ctx, bytes.NewReader(v.mended), "hash-object", "-w", "--stdin")
		if err != nil {
			return err
		}
		ids = append(ids, id, strings.TrimSpace(mended))
	}
	_, err = f.Output(ctx, strings.NewReader(strings.NewReplacer(ids...).Replace(history)), "fast-import", "--quiet", "--force")
	return err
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
