package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/clock"
)

// Two directories beside the readable files are never committed.
const (
	factsDir = "facts"     // not the store's
	asideDir = "set-aside" // what was found in a readable file's place
)

// copyTemp is beside the readable files because a sandbox may mount .git apart, and no rename crosses a mount.
const copyTemp = ".copy.tmp"

func (s *Store) copyPath(name string) string { return filepath.Join(s.dir, name) }

// readRegular reads a plain file that the store could have written. It follows no link and waits on no pipe.
func readRegular(name string) ([]byte, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return nil, fs.ErrInvalid
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// readCopy returns a file's readable copy if that is the given blob.
func (s *Store) readCopy(name string, id plumbing.Hash) ([]byte, bool) {
	data, err := readRegular(s.copyPath(name))
	return data, err == nil && blobID(data) == id
}

// warnIfEdited blames a person only if the copy is wrong between two proofs that no writer is at work.
func (v *Snapshot) warnIfEdited(name string, id plumbing.Hash) {
	s := v.store
	if m, err := s.readMark(); err != nil || m.Commit != v.commit || !m.thisBoot() {
		return
	}
	if _, ok := s.readCopy(name, id); ok {
		return
	}
	if tip, _ := s.readRef(); tip == v.commit {
		s.warn("%s was edited by hand or is damaged, and the committed version is used instead: `gitrig doctor --repair` sets it aside", s.copyPath(name))
	}
}

// applyCopies deletes first, since a directory may take a file's name or a file a directory's.
func (s *Store) applyCopies(changes []change) error {
	for _, deleting := range []bool{true, false} {
		for _, c := range changes {
			if c.to.IsZero() == deleting {
				if err := s.applyCopy(c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Store) applyCopy(c change) error {
	kept, err := s.replaceCopy(c)
	if kept != "" {
		s.warn("%s", Problem{Path: s.copyPath(c.path), Text: editedText, Kept: kept})
	}
	return err
}

// replaceCopy makes a readable file match a change, and returns where it kept what git does not hold.
func (s *Store) replaceCopy(c change) (kept string, err error) {
	name := s.copyPath(c.path)
	found, err := readRegular(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
		kept, err = s.setAside(c.path)
	case len(found) > 0:
		if id := blobID(found); id == c.to {
			return "", nil
		} else if id != c.from && !s.objects.has(id) {
			kept, err = s.setAside(c.path)
		}
	}
	if err != nil {
		return kept, err
	}
	if c.to.IsZero() {
		err := ignoreMissing(os.Remove(name))
		for dir := path.Dir(c.path); dir != "." && syscall.Rmdir(s.copyPath(dir)) == nil; {
			dir = path.Dir(dir)
		}
		return kept, err
	}
	data, err := s.objects.content(c)
	if err != nil {
		return kept, fmt.Errorf("%s: %w", c.path, err)
	}
	return kept, place(s.copyPath(copyTemp), name, data)
}

// setAside moves whatever is at name, or is in the way of it, to a new directory under set-aside/.
func (s *Store) setAside(name string) (string, error) {
	_, err := os.Lstat(s.copyPath(name))
	if errors.Is(err, syscall.ENOTDIR) {
		return s.setAside(path.Dir(name))
	}
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(s.copyPath(asideDir), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.copyPath(asideDir), clock.Now().Format("2006-01-02T150405-"))
	if err != nil {
		return "", err
	}
	kept := filepath.Join(dir, name)
	if err := rename(s.copyPath(name), kept); err != nil {
		return "", err
	}
	return kept, nil
}

const editedText = "was edited by hand or is damaged"

// compareCopies returns each readable file that differs from the tip, and with mend puts it right.
func (s *Store) compareCopies(tip *Snapshot, mend bool) ([]Problem, error) {
	var problems []Problem
	report := func(c change, text string) (err error) {
		problem := Problem{Path: s.copyPath(c.path), Text: text}
		if mend {
			problem.Kept, err = s.replaceCopy(c)
		}
		problems = append(problems, problem)
		return err
	}
	err := fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		// Hidden files are git's, an editor's or a file manager's.
		if name != "." && (name == factsDir || name == asideDir || strings.HasPrefix(path.Base(name), ".")) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err != nil || entry.IsDir() {
			return ignoreMissing(err)
		}
		if id, err := s.objects.lookUp(tip.root, name); err != nil || !id.IsZero() {
			return err
		}
		return report(change{path: name}, "is in no commit, so gitrig does not read it")
	})
	if err != nil {
		return problems, err
	}
	err = s.objects.diff("", plumbing.ZeroHash, tip.root, func(c change) error {
		found, err := readRegular(s.copyPath(c.path))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return report(c, "is missing")
		case err != nil || blobID(found) != c.to:
			return report(c, editedText)
		}
		return nil
	})
	return problems, err
}
