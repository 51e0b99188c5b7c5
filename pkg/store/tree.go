package store

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// sortName is the name by which git orders a tree's entries.
func sortName(entry object.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

// child returns the id of the entry with this sort name, or the zero hash.
func child(entries []object.TreeEntry, name string) plumbing.Hash {
	i, found := slices.BinarySearchFunc(entries, name, func(entry object.TreeEntry, name string) int {
		return strings.Compare(sortName(entry), name)
	})
	if !found {
		return plumbing.ZeroHash
	}
	return entries[i].Hash
}

// lookUp returns the id of a file, or of a directory if name ends in a slash. What is missing has the zero hash.
func (o *objects) lookUp(root plumbing.Hash, name string) (plumbing.Hash, error) {
	for part := range strings.SplitAfterSeq(name, "/") {
		if part == "" {
			break
		}
		entries, err := o.tree(root)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		root = child(entries, part)
	}
	return root, nil
}

// asDir spells a directory as lookUp wants it.
func asDir(dir string) string {
	if dir = strings.Trim(dir, "/"); dir == "" || dir == "." {
		return ""
	}
	return dir + "/"
}

// change is one file that differs between two trees. A zero hash means that the file is absent.
type change struct {
	path     string
	from, to plumbing.Hash
	data     []byte // the new content, where it is at hand
}

// content returns the file as it is after a change.
func (o *objects) content(c change) ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	return o.blob(c.to)
}

// diff visits the files that differ between two trees at dir, and reads only the subtrees that differ.
func (o *objects) diff(dir string, from, to plumbing.Hash, visit func(change) error) error {
	if from == to {
		return nil
	}
	before, err := o.tree(from)
	if err != nil {
		return err
	}
	after, err := o.tree(to)
	if err != nil {
		return err
	}
	differ := func(entry object.TreeEntry, from, to plumbing.Hash) error {
		switch {
		case from == to:
			return nil
		case entry.Mode == filemode.Dir:
			return o.diff(path.Join(dir, entry.Name), from, to, visit)
		}
		// A tree may have come from elsewhere, by a restore, and its names become paths on this machine.
		name := asDir(dir) + entry.Name
		if err := checkPath(name); err != nil {
			return err
		}
		return visit(change{path: name, from: from, to: to})
	}
	for _, entry := range before {
		if child(after, sortName(entry)).IsZero() {
			if err := differ(entry, entry.Hash, plumbing.ZeroHash); err != nil {
				return err
			}
		}
	}
	for _, entry := range after {
		if err := differ(entry, child(before, sortName(entry)), entry.Hash); err != nil {
			return err
		}
	}
	return nil
}
