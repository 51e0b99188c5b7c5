package store

import (
	"bytes"
	"cmp"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"gitrig/pkg/fault"
)

// Limits on what a Tx may write.
const (
	MaxFileSize = 16 << 20
	maxNameSize = 255
	maxPathSize = 512
)

// Tx gathers the writes of one commit. It is for one goroutine, and only until its Update returns.
type Tx struct {
	base  *Snapshot
	edits edits
	err   error // the first bad write, which fails the Update
}

// edits are the pending writes in one directory.
type edits struct {
	files map[string][]byte // nil deletes
	dirs  map[string]*edits
}

// at returns the edits of a directory, or nil if it has none and create is false.
func (e *edits) at(dir string, create bool) *edits {
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		if e.dirs[name] == nil {
			if !create {
				return nil
			}
			if e.dirs == nil {
				e.dirs = map[string]*edits{}
			}
			e.dirs[name] = &edits{}
		}
		e = e.dirs[name]
	}
	return e
}

func splitPath(path string) (dir, name string) {
	cut := strings.LastIndexByte(path, '/') + 1
	return path[:cut], path[cut:]
}

// checkPath refuses what git or a file system would, and the directories that are not the store's.
func checkPath(path string) error {
	top, _, _ := strings.Cut(path, "/")
	ok := fs.ValidPath(path) && len(path) <= maxPathSize && !strings.EqualFold(top, factsDir) && !strings.EqualFold(top, asideDir) &&
		!strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || !unicode.IsPrint(r) })
	for name := range strings.SplitSeq(path, "/") {
		ok = ok && len(name) <= maxNameSize && !strings.HasPrefix(name, ".") && !strings.EqualFold(name, "git~1")
	}
	if !ok {
		return fault.Invalid.Errorf("%q cannot name a file in STATE: use a relative path of at most %d bytes, with no hidden part, outside %s/ and %s/",
			path, maxPathSize, factsDir, asideDir)
	}
	return nil
}

// Write sets a file's content. A bad path or too large a file fails the Update.
func (tx *Tx) Write(path string, data []byte) {
	if len(data) > MaxFileSize {
		tx.err = cmp.Or(tx.err, fault.Invalid.Errorf("%s would be %d bytes, and a file in STATE holds at most %d", path, len(data), MaxFileSize))
		return
	}
	tx.set(path, append([]byte{}, data...))
}

// Delete removes a file, if it exists.
func (tx *Tx) Delete(path string) { tx.set(path, nil) }

func (tx *Tx) set(path string, data []byte) {
	if err := checkPath(path); err != nil {
		tx.err = cmp.Or(tx.err, err)
		return
	}
	dir, name := splitPath(path)
	e := tx.edits.at(dir, true)
	if e.files == nil {
		e.files = map[string][]byte{}
	}
	e.files[name] = data
}

// Read implements Reader.
func (tx *Tx) Read(path string) ([]byte, error) {
	dir, name := splitPath(path)
	if e := tx.edits.at(dir, false); e != nil {
		if data, edited := e.files[name]; edited && data == nil {
			return nil, notExist(path)
		} else if edited {
			return bytes.Clone(data), nil
		}
	}
	return tx.base.Read(path)
}

// List implements Reader.
func (tx *Tx) List(dir string) ([]string, error) {
	dir = asDir(dir)
	e := tx.edits.at(dir, false)
	if e == nil {
		return tx.base.List(dir)
	}
	objects := tx.base.store.objects
	id, err := objects.lookUp(tx.base.root, dir)
	if err != nil {
		return nil, err
	}
	kept, err := e.untouched(objects, id)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range kept {
		names = append(names, entry.Name)
	}
	for name, data := range e.files {
		if data != nil {
			names = append(names, name)
		}
	}
	for name := range e.dirs {
		below, err := tx.List(dir + name)
		if err != nil {
			return nil, err
		}
		if len(below) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Scan implements Reader.
func (tx *Tx) Scan(index, keyPrefix string) iter.Seq2[Row, error] {
	return tx.base.scan(index, keyPrefix, func(locked func()) { locked() })
}

// untouched returns the entries of a tree that no edit names.
func (e *edits) untouched(o *objects, tree plumbing.Hash) ([]object.TreeEntry, error) {
	entries, err := o.tree(tree)
	return slices.DeleteFunc(slices.Clone(entries), func(entry object.TreeEntry) bool {
		if entry.Mode == filemode.Dir {
			return e.dirs[entry.Name] != nil
		}
		_, edited := e.files[entry.Name]
		return edited
	}), err
}

// draft is a commit being built.
type draft struct {
	objects *objects
	batch   batch
	changes []change
	trees   map[string]plumbing.Hash // the new id of each directory that changed
}

func newDraft(o *objects) *draft {
	return &draft{objects: o, batch: batch{objects: map[plumbing.Hash]plumbing.EncodedObject{}}, trees: map[string]plumbing.Hash{}}
}

// build applies edits to the tree at dir and returns the new tree, or the zero hash if it is empty.
func (d *draft) build(dir string, tree plumbing.Hash, e *edits) (plumbing.Hash, error) {
	before, err := d.objects.tree(tree)
	if err != nil {
		return tree, err
	}
	entries, err := e.untouched(d.objects, tree)
	if err != nil {
		return tree, err
	}
	changesBefore := len(d.changes)
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		c := change{path: dir + name, from: child(before, name), data: e.files[name]}
		if c.data != nil {
			blob := newObject(plumbing.BlobObject, c.data)
			if c.to = blob.Hash(); c.to != c.from {
				d.batch.add(blob)
			}
			entries = append(entries, object.TreeEntry{Name: name, Mode: filemode.Regular, Hash: c.to})
		}
		if c.to != c.from {
			d.changes = append(d.changes, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.dirs)) {
		id, err := d.build(dir+name+"/", child(before, name+"/"), e.dirs[name])
		if err != nil {
			return tree, err
		}
		if !id.IsZero() {
			entries = append(entries, object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: id})
		}
	}
	if len(d.changes) == changesBefore {
		return tree, nil
	}
	d.trees[dir], err = d.addTree(dir, entries)
	return d.trees[dir], err
}

func (d *draft) addTree(dir string, entries []object.TreeEntry) (plumbing.Hash, error) {
	if len(entries) == 0 {
		return plumbing.ZeroHash, nil
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(sortName(a), sortName(b)) })
	for _, entry := range entries {
		if entry.Mode == filemode.Dir && !child(entries, entry.Name).IsZero() {
			return plumbing.ZeroHash, fault.Invalid.Errorf("%s%s cannot be both a file and a directory in STATE", dir, entry.Name)
		}
	}
	return d.add(&object.Tree{Entries: entries})
}

func (d *draft) add(o object.Object) (plumbing.Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := o.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return d.batch.add(encoded), nil
}
