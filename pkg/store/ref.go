package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/fault"
)

// Branch is the ref whose tip is the store's content.
const Branch = "refs/heads/main"

// gitLockWait is how long a writer lets the git program hold the branch's lock.
const gitLockWait = 2 * time.Second

func (s *Store) readRef() (plumbing.Hash, error) {
	path := s.gitPath(Branch)
	data, err := os.ReadFile(path)
	id := strings.TrimSpace(string(data))
	if errors.Is(err, fs.ErrNotExist) {
		// `git pack-refs` and `git clone` leave the branch here.
		packed, _ := os.ReadFile(s.gitPath("packed-refs"))
		for line := range strings.Lines(string(packed)) {
			if hex, found := strings.CutSuffix(line, " "+Branch+"\n"); found {
				id, err = hex, nil
			}
		}
	}
	if err != nil {
		return plumbing.ZeroHash, fmt.Errorf("reading the branch: %w", err)
	}
	if !plumbing.IsHash(id) {
		return plumbing.ZeroHash, fmt.Errorf("%s is damaged: run `gitrig doctor --repair`", path)
	}
	return plumbing.NewHash(id), nil
}

// swapRef moves the branch in one step, under git's own lock on it. The lock is made as a hard link to a
// file of ours, which tells one that a killed writer left from one that git holds.
func (s *Store) swapRef(from, to plumbing.Hash) error {
	ours, lock := s.ownPath("ref.tmp"), s.gitPath(Branch+".lock")
	if held, err := os.Lstat(lock); err == nil {
		if left, err := os.Lstat(ours); err == nil && os.SameFile(held, left) {
			_ = os.Remove(lock)
		}
	}
	if err := ignoreMissing(os.Remove(ours)); err != nil {
		return err
	}
	if err := os.WriteFile(ours, []byte(to.String()+"\n"), 0o600); err != nil {
		return err
	}
	err := os.Link(ours, lock)
	for deadline := time.Now().Add(gitLockWait); errors.Is(err, fs.ErrExist); err = os.Link(ours, lock) {
		if time.Now().After(deadline) {
			return fault.NotYet.Errorf("git holds %s: try again, or remove the file if no git is running there", lock)
		}
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	// A damaged branch reads as the zero hash, which is what recovery passes for it.
	if now, _ := s.readRef(); now != from {
		err = fault.NotYet.Errorf("something other than gitrig moved %s: try again", Branch)
	} else {
		err = os.Rename(lock, s.gitPath(Branch))
	}
	if err != nil {
		_ = os.Remove(lock)
	}
	return err
}

// Watch returns a channel that gets a hint after each commit. Hints that are not taken merge into one.
// Events can be lost, so keep a slow timer too. The channel is never closed: select on ctx as well.
func (s *Store) Watch(ctx context.Context) (<-chan struct{}, error) {
	branch := s.gitPath(Branch)
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", s.dir, err)
	}
	// The branch's file is replaced by each commit, so only its directory can be watched.
	if err := watcher.Add(filepath.Dir(branch)); err != nil {
		return nil, fmt.Errorf("watching %s: %w", s.dir, errors.Join(err, watcher.Close()))
	}
	hints := make(chan struct{}, 1)
	go func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-watcher.Events:
				if event.Name != branch || !event.Has(fsnotify.Create|fsnotify.Write) {
					continue
				}
			case err := <-watcher.Errors:
				s.warn("watching %s: %v", s.dir, err) // a lost event may have been a commit
			}
			select {
			case hints <- struct{}{}:
			default:
			}
		}
	}()
	return hints, nil
}
