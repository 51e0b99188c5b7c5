package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/fault"
)

// settle finishes what a killed writer or a reboot left undone, and returns the log and the tip in step.
// The caller holds the lock.
func (s *Store) settle() (*redoLog, *Snapshot, error) {
	if _, err := bootID(); err != nil {
		return nil, nil, fmt.Errorf("cannot write %s without knowing when the machine has restarted: %w", s.dir, err)
	}
	tip, tipErr := s.tip()
	if fault.Is(tipErr, fault.Refused) {
		return nil, nil, tipErr
	}
	log, err := s.openLog()
	if ignoreMissing(err) != nil {
		return nil, nil, s.unchanged(err)
	}
	if err == nil && tipErr == nil && log.mark.thisBoot() {
		if err := s.catchUp(log, tip); err != nil {
			return nil, nil, errors.Join(s.unchanged(err), log.Close())
		}
		return log, tip, nil
	}
	if log != nil {
		_ = log.Close()
	}
	mended, err := s.recoverAll()
	if err != nil {
		return nil, nil, fmt.Errorf("recovering %s: %w", s.dir, err)
	}
	for _, problem := range mended {
		if problem.Kept != "" {
			s.warn("%s", problem)
		}
	}
	if tip, err = s.tip(); err != nil {
		return nil, nil, err
	}
	log, err = s.openLog()
	return log, tip, err
}

// catchUp brings the log and the readable files to the tip, after a writer died or git moved the branch.
func (s *Store) catchUp(log *redoLog, tip *Snapshot) error {
	applied := log.mark.Commit
	if applied == tip.commit {
		return nil
	}
	for r := range log.records(log.mark.End, applied) {
		if r.commit == tip.commit {
			log.advance(r.commit, r.end)
		}
		break
	}
	if log.mark.Commit != tip.commit {
		s.warn("something other than gitrig moved %s in %s from %s to %s", Branch, s.dir, applied, tip.commit)
		if err := log.adopt(tip.commit); err != nil {
			return err
		}
	}
	var err error
	if before, readErr := s.objects.commit(applied); readErr != nil {
		_, err = s.compareCopies(tip, true)
	} else {
		err = s.objects.diff("", before.TreeHash, tip.root, s.applyCopy)
	}
	if err != nil {
		return err
	}
	return log.saveMark()
}

// adopt records a commit that reached the branch without passing through the log.
func (l *redoLog) adopt(commit plumbing.Hash) error {
	end, err := l.write(record{previous: l.mark.Commit, commit: commit})
	if err == nil {
		l.advance(commit, end)
	}
	return err
}

// recoverAll trusts nothing that was not synced. It replays the log and rewrites the readable files that
// differ, which it returns. It can be cut short and run again, since the mark is saved last.
func (s *Store) recoverAll() ([]Problem, error) {
	s.objects.forget()
	s.latest.Store(nil)
	if err := s.objects.dropDamagedLoose(); err != nil {
		return nil, err
	}
	log, err := s.openOrStartLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logged, err := s.replay(log)
	if err != nil {
		return nil, err
	}
	if err := s.recoverRef(log, logged); err != nil {
		return nil, err
	}
	tip, err := s.tip()
	if err != nil {
		return nil, err
	}
	mended, err := s.compareCopies(tip, true)
	if err != nil {
		return nil, err
	}
	if log.mark.Boot, err = bootID(); err != nil {
		return nil, err
	}
	return mended, errors.Join(log.saveMark(), flush(log.File, syncData))
}

// openOrStartLog starts a log at the branch's tip where there is none to go by, as in a new or restored store.
func (s *Store) openOrStartLog() (*redoLog, error) {
	log, err := s.openLog()
	if err == nil {
		for range log.records(recordsAt, plumbing.ZeroHash) {
			return log, nil
		}
		_ = log.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tip, err := s.tip()
	if err != nil {
		return nil, fmt.Errorf("it has neither a redo log nor a sound branch, so bring it back with `gitrig restore`: %w", err)
	}
	if err := os.MkdirAll(s.ownPath(""), 0o700); err != nil {
		return nil, err
	}
	if err := errors.Join(syncPaths(s.gitPath()), s.replaceLog(tip.commit, nil, mark{})); err != nil {
		return nil, err
	}
	return s.openLog()
}

// replay writes back the log's objects, moves its mark to its last record and returns its commits.
func (s *Store) replay(log *redoLog) (map[plumbing.Hash]bool, error) {
	logged := map[plumbing.Hash]bool{}
	log.mark = mark{Commits: -1}
	for r := range log.records(recordsAt, plumbing.ZeroHash) {
		for _, o := range r.objects {
			if err := s.objects.writeLoose(o); err != nil {
				return nil, err
			}
		}
		logged[r.commit] = true
		log.advance(r.commit, r.end)
	}
	return logged, nil
}

// recoverRef moves the branch to the log's last commit. A branch that is whole and ahead of the log stays,
// so that damage to the log alone loses nothing.
func (s *Store) recoverRef(log *redoLog, logged map[plumbing.Hash]bool) error {
	ref, _ := s.readRef()
	if err := os.MkdirAll(filepath.Dir(s.gitPath(Branch)), 0o700); err != nil {
		return err
	}
	// The link that would tell our lock from git's may not have survived.
	if err := ignoreMissing(os.Remove(s.gitPath(Branch + ".lock"))); err != nil {
		return err
	}
	switch {
	case ref == log.mark.Commit:
		return nil
	case s.wholeSince(ref, logged) == log.mark.Commit:
		return log.adopt(ref)
	default:
		return s.swapRef(ref, log.mark.Commit)
	}
}

// wholeSince follows a commit's parents to the first that is logged. It returns the zero hash if an
// object is missing on the way.
func (s *Store) wholeSince(id plumbing.Hash, logged map[plumbing.Hash]bool) plumbing.Hash {
	for !logged[id] {
		commit, err := s.objects.commit(id)
		if err != nil || len(commit.ParentHashes) == 0 {
			return plumbing.ZeroHash
		}
		id = commit.ParentHashes[0]
		parent, err := s.objects.commit(id)
		if err != nil {
			return plumbing.ZeroHash
		}
		err = s.objects.diff("", parent.TreeHash, commit.TreeHash, func(c change) (err error) {
			if !c.to.IsZero() {
				_, err = s.objects.blob(c.to)
			}
			return err
		})
		if err != nil {
			return plumbing.ZeroHash
		}
	}
	return id
}
