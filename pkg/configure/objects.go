package configure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"gitrig/pkg/clock"
	"gitrig/pkg/rig"
)

// builtCommit is a commit that is stored, and that no ref names yet.
type builtCommit struct {
	id        string // empty when the tree is the parent's
	indexInfo string // the changes, as `git update-index -z --index-info` reads them
}

// objects writes to a repository's object store.
type objects struct{ *filesystem.Storage }

func buildCommit(ctx context.Context, repo Repo, parent string, changes map[string]*rig.File, actor, message string) (builtCommit, error) {
	gitDir, err := repo.GitDir(ctx)
	if err != nil {
		return builtCommit{}, err
	}
	store := objects{filesystem.NewStorage(osfs.New(gitDir), cache.NewObjectLRUDefault())}
	defer store.Close()
	author := object.Signature{Name: actor, Email: email, When: clock.Now()}
	commit := &object.Commit{Author: author, Committer: author, Message: strings.TrimSpace(message) + "\n"}
	var base plumbing.Hash
	if parent != "" {
		previous, err := object.GetCommit(store, plumbing.NewHash(parent))
		if err != nil {
			return builtCommit{}, err
		}
		base, commit.ParentHashes = previous.TreeHash, []plumbing.Hash{previous.Hash}
	}
	var index strings.Builder
	leaves := map[string]object.TreeEntry{}
	for path, c := range changes {
		if leaves[path], err = store.blob(c); err != nil {
			return builtCommit{}, err
		}
		fmt.Fprintf(&index, "%o %s\t%s\x00", uint32(leaves[path].Mode), leaves[path].Hash, path)
	}
	if commit.TreeHash, err = store.tree(base, leaves); err != nil || commit.TreeHash == base {
		return builtCommit{indexInfo: index.String()}, err
	}
	id, err := store.put(commit)
	return builtCommit{id: id.String(), indexInfo: index.String()}, err
}

func (o objects) put(value object.Object) (plumbing.Hash, error) {
	encoded := o.NewEncodedObject()
	if err := value.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return o.SetEncodedObject(encoded)
}

// blob stores a file. A deletion gives the zero entry.
func (o objects) blob(c *rig.File) (object.TreeEntry, error) {
	if c == nil {
		return object.TreeEntry{}, nil
	}
	entry, encoded := object.TreeEntry{Mode: filemode.Regular}, &plumbing.MemoryObject{}
	if c.Executable {
		entry.Mode = filemode.Executable
	}
	encoded.SetType(plumbing.BlobObject)
	_, err := encoded.Write(c.Data)
	if err == nil {
		entry.Hash, err = o.SetEncodedObject(encoded)
	}
	return entry, err
}

// tree stores base with the leaves put in. The zero hash stands for a tree with nothing in it.
func (o objects) tree(base plumbing.Hash, leaves map[string]object.TreeEntry) (plumbing.Hash, error) {
	entries := map[string]object.TreeEntry{}
	if !base.IsZero() {
		old, err := object.GetTree(o, base)
		if err != nil {
			return base, err
		}
		for _, entry := range old.Entries {
			entries[entry.Name] = entry
		}
	}
	below := map[string]map[string]object.TreeEntry{}
	for path, leaf := range leaves {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case !nested:
			entries[name] = object.TreeEntry{Name: name, Mode: leaf.Mode, Hash: leaf.Hash}
		case below[name] == nil:
			below[name] = map[string]object.TreeEntry{rest: leaf}
		default:
			below[name][rest] = leaf
		}
	}
	for name, inner := range below {
		hash, err := o.tree(entries[name].Hash, inner)
		if err != nil {
			return base, fmt.Errorf("%s: %w", name, err)
		}
		entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: hash}
	}
	kept := slices.DeleteFunc(slices.Collect(maps.Values(entries)), func(e object.TreeEntry) bool { return e.Hash.IsZero() })
	if len(kept) == 0 {
		return plumbing.ZeroHash, nil
	}
	sort.Sort(object.TreeEntrySorter(kept))
	return o.put(&object.Tree{Entries: kept})
}
