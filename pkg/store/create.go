package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
)

// config makes the repository bare, so that git refuses to commit, reset or clean the readable files.
const config = `[core]
	repositoryformatversion = 0
	bare = true
[gc]
	auto = 0
	packRefs = false
[maintenance]
	auto = false
[repack]
	writeBitmaps = false
`

// Create makes a store whose first commit holds the given files, and format.json if they lack it.
func Create(dir string, content map[string][]byte) error {
	return establish(dir, func(s *Store) (plumbing.Hash, error) {
		tx := &Tx{}
		tx.Write(formatFile, formatContent())
		for path, data := range content {
			tx.Write(path, data)
		}
		d := newDraft(s.objects)
		root, err := d.build("", plumbing.ZeroHash, &tx.edits)
		if err = cmp.Or(tx.err, err); err != nil {
			return root, err
		}
		commit, err := d.addCommit(root, Message{Text: "Create the store"})
		if err != nil {
			return commit, err
		}
		return commit, s.objects.writePack(d.batch)
	})
}

// establish builds a repository out of sight, lets fill give it objects and a tip, and moves it into place
// once it is on disk. So dir has a whole store or none.
func establish(dir string, fill func(*Store) (plumbing.Hash, error)) error {
	final := newStore(dir, Options{})
	exists := fault.Refused.Errorf("%s already holds a store", dir)
	if files.Exists(final.gitPath()) {
		return exists
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(dir, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	s := newStore(temp, Options{})
	for _, name := range []string{"objects/pack", "refs/heads", "gitrig"} {
		err = errors.Join(err, os.MkdirAll(s.gitPath(name), 0o700))
	}
	write := func(name, content string) error { return os.WriteFile(s.gitPath(name), []byte(content), 0o600) }
	if err := errors.Join(err, write("HEAD", "ref: "+Branch+"\n"), write("config", config)); err != nil {
		return err
	}
	tip, err := fill(s)
	if err != nil {
		return err
	}
	if err := write(Branch, tip.String()+"\n"); err != nil {
		return err
	}
	err = filepath.WalkDir(s.gitPath(), func(path string, _ fs.DirEntry, err error) error { return cmp.Or(err, syncPaths(path)) })
	if err != nil {
		return err
	}
	if err := os.Rename(s.gitPath(), final.gitPath()); errors.Is(err, fs.ErrExist) {
		return exists
	} else if err != nil {
		return err
	}
	if err := syncPaths(final.dir, filepath.Dir(final.dir)); err != nil {
		return err
	}
	// The first view finds no redo log, so it starts one and writes the readable files.
	_, err = final.View()
	return err
}
