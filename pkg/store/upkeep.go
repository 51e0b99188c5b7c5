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

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/gofrs/flock"

	"gitrig/pkg/git"
)

// When upkeep is due.
const (
	dueCommits  = 500
	dueLogBytes = 16 << 20
	// With the tick stopped nobody calls Upkeep, so past this a writer does.
	overdueCommits = 10 * dueCommits
	// On a full disk every try would pack all the objects again before it failed.
	packRetry = 5 * time.Minute
)

// git runs the git program on the store, unswayed by the user's own settings.
func (s *Store) git() git.Repo {
	return git.Repo{Dir: s.dir, Env: []string{"GIT_DIR=.git", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
}

// Upkeep finishes the work of a writer that was killed and, when each is due, compacts the index caches,
// packs the repository and trims the redo log. Otherwise it costs a few small reads.
func (s *Store) Upkeep(ctx context.Context) error {
	m, err := s.readMark()
	if tip, _ := s.readRef(); err != nil || m.Commit != tip {
		if m, err = s.settledMark(); err != nil {
			return err
		}
	}
	s.compactIndexes()
	if failed := s.packFailed.Load(); (m.Commits < dueCommits && m.End < dueLogBytes) || (failed != nil && time.Since(*failed) < packRetry) {
		return nil
	}
	if err = s.Pack(ctx); err != nil {
		s.packFailed.Store(new(time.Now()))
	}
	return err
}

// Pack packs and trims now, unless another process is at it. Writers wait only for its last step.
func (s *Store) Pack(ctx context.Context) error {
	lock := flock.New(s.gitPath("gitrig-upkeep.flock"))
	locked, err := lock.TryLock()
	if locked {
		err = errors.Join(s.checkpoint(ctx), lock.Unlock())
	}
	if err != nil {
		return fmt.Errorf("packing %s: %w", s.dir, err)
	}
	return nil
}

func (s *Store) settledMark() (m mark, err error) {
	err = s.exclusively(func(log *redoLog, _ *Snapshot) error {
		m = log.mark
		return nil
	})
	return m, err
}

func (s *Store) checkpoint(ctx context.Context) error {
	noted, err := s.settledMark()
	if err != nil {
		return err
	}
	if err := s.adoptLeftPacks(); err != nil {
		return err
	}
	s.sweepPackLitter()
	// Short delta chains keep reads quick. A geometric repack takes in every loose object and drops none.
	err = s.git().Do(ctx, "-c", "core.fsync=pack,pack-metadata", "repack", "-d", "-n", "-q", "--geometric=2", "--depth=10", "--threads=1", "--window-memory=32m")
	if err != nil {
		return err
	}
	if err := s.syncLogged(noted); err != nil {
		return err
	}
	return s.exclusively(func(log *redoLog, tip *Snapshot) error {
		var later []byte
		m := mark{Boot: log.mark.Boot, Commit: noted.Commit}
		for r := range log.records(noted.End, noted.Commit) {
			if r.end > log.mark.End {
				break
			}
			later, m.Commit, m.Commits = append(later, r.encode()...), r.commit, m.Commits+1
		}
		if m.Commit != tip.commit {
			return errDamagedLog
		}
		// After a power cut the branch must not be older than the log's first record.
		branch := s.gitPath(Branch)
		if err := ignoreMissing(syncPaths(branch, filepath.Dir(branch))); err != nil {
			return err
		}
		return s.replaceLog(noted.Commit, later, m)
	})
}

// syncLogged makes sure that the objects of the records up to a mark no longer need the log.
func (s *Store) syncLogged(upTo mark) error {
	log, err := s.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	for r := range log.records(recordsAt, plumbing.ZeroHash) {
		if r.end > upTo.End {
			break
		}
		for _, o := range r.objects {
			if err := s.objects.makeDurable(o.id); err != nil {
				return err
			}
		}
	}
	return syncPaths(s.gitPath("objects", "pack"))
}

// adoptLeftPacks gives its proper name to each whole pack of a repack that was killed. git reads such a pack, and
// so may since have removed every other copy of its objects.
func (s *Store) adoptLeftPacks() error {
	dir := s.gitPath("objects", "pack")
	indexes, _ := fs.Glob(os.DirFS(dir), ".tmp-*-pack-*.idx")
	for _, index := range indexes {
		left := strings.TrimSuffix(index, ".idx")
		_, id, _ := strings.Cut(left, "-pack-")
		for _, extension := range []string{".pack", ".idx"} {
			err := os.Link(filepath.Join(dir, left+extension), filepath.Join(dir, "pack-"+id+extension))
			if errors.Is(err, fs.ErrNotExist) {
				break // git reads no index without its pack
			} else if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		if err := syncPaths(dir); err != nil {
			return err
		}
		if err := ignoreMissing(os.Remove(filepath.Join(dir, index))); err != nil {
			return err
		}
	}
	return nil
}

// sweepPackLitter removes what else such repacks have left.
func (s *Store) sweepPackLitter() {
	entries, _ := os.ReadDir(s.gitPath("objects", "pack"))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(s.gitPath("objects", "pack", name))
			}
		}
	}
}
