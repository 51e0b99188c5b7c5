package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
)

// Index keeps one sorted row for each file under Dir. It is a cache, rebuilt when missing or damaged.
type Index struct {
	Name, Dir string
	// Version must change whenever Row does.
	Version int
	// Row returns a file's key and value, of one line each. The key "" leaves the file out. An error
	// refuses a write of that file, and names one that is committed already.
	Row func(path string, data []byte) (key string, value []byte, err error)
}

// Row is one file's entry in an index.
type Row struct {
	Path, Key string
	Value     []byte // valid until the next row
}

// unreadableKey sorts first. It files the paths that Row failed on, so that every scan can name them.
const unreadableKey = "\x01"

func (s *Store) unreadable(l line) Problem {
	row := l.row()
	return Problem{Path: s.copyPath(row.Path), Text: "is committed but cannot be read, so it is left out of lists: " + string(row.Value)}
}

// line returns the line for a file's content.
func (index Index) line(path string, data []byte) (line, error) {
	key, value, err := index.Row(path, data)
	value = bytes.TrimSuffix(value, []byte("\n"))
	if err == nil && (strings.ContainsAny(key, "\n\x00"+unreadableKey) || bytes.IndexByte(value, '\n') >= 0) {
		err = fmt.Errorf("its row in the index %q is not one line of text", index.Name)
	}
	return newLine(key, path, value), err
}

// withLock runs a function under the store's lock, or not at all.
type withLock func(func())

func (v *Snapshot) scan(name, prefix string, locked withLock) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		indexes := v.store.opts.Indexes
		i := slices.IndexFunc(indexes, func(index Index) bool { return index.Name == name })
		if i < 0 {
			yield(Row{}, fmt.Errorf("the store was opened without the index %q", name))
			return
		}
		if err := v.scanLines(indexes[i], prefix, locked, func(l line) bool {
			return l.hasPrefix(unreadableKey) || yield(l.row(), nil)
		}); err != nil {
			yield(Row{}, err)
		}
	}
}

// scanLines visits the lines with a prefix. If it meets damage, it goes on from the same place in a new table.
func (v *Snapshot) scanLines(index Index, prefix string, locked withLock, visit func(line) bool) error {
	s := v.store
	tree, err := s.objects.lookUp(v.root, asDir(index.Dir))
	if err != nil {
		return err
	}
	var last line
	run := func(useCache bool) error {
		t, err := s.loadTable(index, tree, useCache)
		if err != nil {
			return err
		}
		defer t.close()
		if t.stale && s.isTip(v) {
			locked(func() {
				if s.isTip(v) {
					_ = s.saveTable(index, t) // the next reader does without
				}
			})
		}
		if prefix != unreadableKey {
			if err := t.each(unreadableKey, func(l line) bool { s.warn("%s", s.unreadable(l)); return true }); err != nil {
				return err
			}
		}
		resume := slices.Clone(last)
		return t.each(prefix, func(l line) bool {
			if resume != nil && compareLines(l, resume) <= 0 {
				return true
			}
			last = append(last[:0], l...)
			return visit(l)
		})
	}
	if err = run(true); errors.Is(err, errDamagedTable) {
		err = run(false)
	}
	return err
}

func (s *Store) isTip(v *Snapshot) bool {
	commit, _ := s.readRef()
	return commit == v.commit
}

// loadTable returns an index's rows for a tree. Where the cache is for another tree, git supplies the difference.
func (s *Store) loadTable(index Index, tree plumbing.Hash, useCache bool) (*table, error) {
	t := &table{recent: map[string]line{}}
	if useCache {
		t.read(s.tablePath(index), tree)
	}
	if t.tree == tree {
		return t, nil
	}
	err := s.objects.diff(index.Dir, t.tree, tree, func(c change) error {
		if c.to.IsZero() {
			t.recent[c.path] = newLine("", c.path, nil)
			return nil
		}
		data, ok := s.readCopy(c.path, c.to)
		var err error
		if !ok {
			if data, err = s.objects.blob(c.to); err != nil {
				return fmt.Errorf("%s: %w", c.path, err)
			}
		}
		if t.recent[c.path], err = index.line(c.path, data); err != nil {
			t.recent[c.path] = newLine(unreadableKey, c.path, []byte(text.Line(err.Error())))
		}
		return nil
	})
	if err != nil {
		t.close()
		if useCache {
			// The cache may be for a tree that a power cut took.
			return s.loadTable(index, tree, false)
		}
		return nil, err
	}
	t.tree, t.stale = tree, true
	return t, nil
}

// indexUpdates checks a draft's files against the indexes, and returns the steps that bring each cache up
// to it. They report nothing, since a reader makes up for a cache that is behind.
func (s *Store) indexUpdates(tip *Snapshot, d *draft) ([]func(), error) {
	var updates []func()
	for _, index := range s.opts.Indexes {
		dir := asDir(index.Dir)
		to, changed := d.trees[dir]
		if !changed {
			continue
		}
		from, err := s.objects.lookUp(tip.root, dir)
		if err != nil {
			return nil, err
		}
		var lines []line
		for _, c := range d.changes {
			if !strings.HasPrefix(c.path, dir) {
				continue
			}
			l := newLine("", c.path, nil)
			if !c.to.IsZero() {
				if l, err = index.line(c.path, c.data); err != nil {
					return nil, fault.Invalid.Errorf("%s was not written: %w", c.path, err)
				}
			}
			lines = append(lines, l)
		}
		updates = append(updates, func() {
			if !appendToTable(s.tablePath(index), from, to, lines) {
				s.rewriteTable(index, from, to, lines)
			}
		})
	}
	return updates, nil
}

// rewriteTable saves the cache for the tree to, which the lines lead to from the tree from.
func (s *Store) rewriteTable(index Index, from, to plumbing.Hash, lines []line) {
	for _, useCache := range []bool{true, false} {
		t, err := s.loadTable(index, from, useCache)
		if err != nil {
			return
		}
		for _, l := range lines {
			t.recent[string(l.path())] = l
		}
		t.tree = to
		err = s.saveTable(index, t)
		t.close()
		if !errors.Is(err, errDamagedTable) {
			return
		}
	}
}

// compactIndexes rewrites each cache whose tail is half full, so that no command has to when it fills.
func (s *Store) compactIndexes() {
	for _, index := range s.opts.Indexes {
		if tailSize(s.tablePath(index)) < maxTail/2 {
			continue
		}
		// After a failure the next writer does it.
		_ = s.exclusively(func(_ *redoLog, tip *Snapshot) error {
			tree, err := s.objects.lookUp(tip.root, asDir(index.Dir))
			if err == nil {
				s.rewriteTable(index, tree, tree, nil)
			}
			return err
		})
	}
}
