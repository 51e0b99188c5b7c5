// Package store keeps files in a git repository, one durable commit for each change. It knows git and no tickets.
//
// The tip of the branch is the truth. go-git encodes and decodes every object. This package adds what go-git
// lacks: an atomic ref swap, a redo log that makes a commit durable with one sync, pack lookups whose cost
// does not follow the history, readable copies of the files beside .git, and sorted index caches.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"gitrig/pkg/fault"
)

// Reader reads one state of the store. A *Snapshot is one, and so is a *Tx, which reads its own writes.
type Reader interface {
	// Read returns a file's content, or an error that matches fs.ErrNotExist.
	Read(path string) ([]byte, error)
	// List returns the sorted names in a directory. A missing directory is empty, and "" is the top.
	List(dir string) ([]string, error)
	// Scan yields an index's rows whose keys have the prefix, in key order. Its cost follows the rows
	// taken. In a Tx it shows the store as it was when the Tx began.
	Scan(index, keyPrefix string) iter.Seq2[Row, error]
}

// Options are what a caller adds to a store.
type Options struct {
	Indexes []Index
	// Warn is told of trouble that does not stop the work, such as a file edited by hand. It may be nil.
	Warn func(string)
}

// Store is an open store. Goroutines may share it, and it may be kept for the life of a process.
type Store struct {
	dir     string
	opts    Options
	objects *objects

	writer     sync.Mutex                    // queues this process's writers, so that only one waits in the kernel
	latest     atomic.Pointer[Snapshot]      // saves reading the same commit again
	durable    atomic.Pointer[plumbing.Hash] // a commit known to be on disk
	packFailed atomic.Pointer[time.Time]
	warned     sync.Map
}

// Open opens the store in dir. After a reboot it first replays the redo log. Reading needs no write access.
func Open(dir string, opts Options) (*Store, error) {
	s := newStore(dir, opts)
	if _, err := os.Stat(s.gitPath()); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Failed.Errorf("%s holds no store (%w): bring it back with `gitrig restore`", dir, fs.ErrNotExist)
	}
	if _, err := s.View(); err != nil {
		return nil, err
	}
	return s, nil
}

func newStore(dir string, opts Options) *Store {
	s := &Store{dir: filepath.Clean(dir), opts: opts}
	s.objects = &objects{dir: s.gitPath("objects"), temp: s.ownPath("object.tmp")}
	return s
}

func (s *Store) gitPath(parts ...string) string {
	return filepath.Join(s.dir, ".git", filepath.Join(parts...))
}

// ownPath is where the store keeps what git knows nothing of.
func (s *Store) ownPath(name string) string { return s.gitPath("gitrig", name) }

// warn says each thing once, since a long-lived reader meets the same trouble on every pass.
func (s *Store) warn(format string, args ...any) {
	if s.opts.Warn == nil {
		return
	}
	text := fmt.Sprintf(format, args...)
	if _, said := s.warned.LoadOrStore(text, true); !said {
		s.opts.Warn(text)
	}
}

func (s *Store) writable() bool { return unix.Access(s.gitPath(), unix.W_OK) == nil }

// patience is how long a writer waits for the lock before it says so.
const patience = 10 * time.Second

// lock waits for the right to write. The kernel frees it when its holder dies, and no child inherits it.
func (s *Store) lock() (unlock func(), err error) {
	s.writer.Lock()
	lock := flock.New(s.gitPath("gitrig.flock"))
	slow := time.AfterFunc(patience, func() { s.warn("waiting for another gitrig, which holds %s", lock.Path()) })
	defer slow.Stop()
	if err := lock.Lock(); err != nil {
		s.writer.Unlock()
		return nil, fmt.Errorf("locking %s: %w", s.dir, err)
	}
	return func() { _ = lock.Unlock(); s.writer.Unlock() }, nil
}

// ifFree runs fn under the lock, unless that would mean waiting.
func (s *Store) ifFree(fn func()) {
	if !s.writable() {
		return
	}
	lock := flock.New(s.gitPath("gitrig.flock"))
	if locked, _ := lock.TryLock(); locked {
		defer func() { _ = lock.Unlock() }()
		fn()
	}
}

// exclusively runs fn under the lock, once all that a killed writer or a reboot left undone is done.
func (s *Store) exclusively(fn func(*redoLog, *Snapshot) error) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	log, tip, err := s.settle()
	if err != nil {
		return err
	}
	defer log.Close()
	return fn(log, tip)
}

// View returns the store as it is now. It takes no lock, and later commits do not change it.
func (s *Store) View() (*Snapshot, error) {
	mark, markErr := s.readMark()
	tip, err := s.tip()
	if fault.Is(err, fault.Refused) || (err == nil && markErr == nil && mark.thisBoot()) || !s.writable() {
		return tip, err
	}
	err = s.exclusively(func(_ *redoLog, settled *Snapshot) error {
		tip = settled
		return nil
	})
	return tip, err
}

func (s *Store) tip() (*Snapshot, error) {
	commit, err := s.readRef()
	if err != nil {
		return nil, err
	}
	if latest := s.latest.Load(); latest != nil && latest.commit == commit {
		return latest, nil
	}
	tip, err := s.snapshot(commit)
	if err == nil {
		s.latest.Store(tip)
	}
	return tip, err
}

// Sync makes all that is visible durable. A commit shows just before its writer has synced it, so call
// Sync before acting outside the store on what was read.
func (s *Store) Sync() error {
	commit, err := s.readRef()
	if err != nil || s.isDurable(commit) {
		return err
	}
	file, err := os.Open(s.ownPath(redoName))
	if err != nil {
		return err
	}
	defer file.Close()
	return s.syncLog(file, commit)
}

func (s *Store) isDurable(commit plumbing.Hash) bool {
	known := s.durable.Load()
	return known != nil && *known == commit
}

func (s *Store) syncLog(log *os.File, commit plumbing.Hash) error {
	if err := flush(log, syncData); err != nil {
		return fmt.Errorf("the newest change is in %s but may not survive a power cut: syncing %s: %w", s.dir, log.Name(), err)
	}
	s.durable.Store(&commit)
	return nil
}
