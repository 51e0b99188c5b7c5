package store

import (
	"context"
	"errors"
	"os"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/text"
)

// Problem is one thing that is wrong in the store.
type Problem struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// Kept is where a repair put what it found at Path, if git did not hold that already.
	Kept string `json:"kept,omitempty"`
	// Lasting marks what Repair has tried and cannot mend.
	Lasting bool `json:"lasting,omitempty"`
}

func (p Problem) String() string {
	line := p.Path + " " + p.Text
	if p.Kept != "" {
		line += "; it is kept as " + p.Kept
	}
	return text.Line(line)
}

// Verify names each readable file that differs from the tip, each committed file that an index cannot
// read, and what `git fsck` finds.
func (s *Store) Verify(ctx context.Context) ([]Problem, error) {
	var problems []Problem
	compare := func(_ *redoLog, tip *Snapshot) (err error) {
		problems, err = s.compareCopies(tip, false)
		return err
	}
	// A look without the lock holds up no writer. Only what it finds needs a second look with it.
	tip, err := s.View()
	if err != nil {
		return nil, err
	}
	if err = compare(nil, tip); (err != nil || len(problems) > 0) && s.writable() {
		err = s.exclusively(compare)
	}
	committed, checkErr := s.checkCommitted(ctx)
	return append(problems, committed...), errors.Join(err, checkErr)
}

// Repair writes back lost objects from the redo log, makes the readable files match the tip and rebuilds
// the indexes. What it replaces it keeps under set-aside/. It returns what it mended and what it could not.
func (s *Store) Repair(ctx context.Context) ([]Problem, error) {
	var mended []Problem
	err := s.exclusively(func(log *redoLog, _ *Snapshot) (err error) {
		log.retract()
		if mended, err = s.recoverAll(); err != nil {
			return err
		}
		return os.RemoveAll(s.ownPath(indexDir))
	})
	lasting, checkErr := s.checkCommitted(ctx)
	for _, problem := range lasting {
		problem.Lasting = true
		mended = append(mended, problem)
	}
	return mended, errors.Join(err, checkErr)
}

func (s *Store) checkCommitted(ctx context.Context) ([]Problem, error) {
	var problems []Problem
	// fsck lists the loose objects and then reads them, so a commit or a repack meanwhile can fail it once.
	var err error
	for range 3 {
		if err = s.git().Do(ctx, "fsck", "--strict", "--no-dangling", "--no-progress"); err == nil {
			break
		}
	}
	if failure, ok := errors.AsType[*git.Error](err); ok {
		found := text.Clip(strings.TrimSpace(failure.Stderr+failure.Stdout), 400)
		return []Problem{{Path: s.gitPath(), Text: "fails git fsck: " + found}}, nil
	} else if err != nil {
		return nil, err
	}
	tip, err := s.View()
	if err != nil {
		return nil, err
	}
	for _, index := range s.opts.Indexes {
		err := tip.scanLines(index, unreadableKey, s.ifFree, func(l line) bool {
			problems = append(problems, s.unreadable(l))
			return true
		})
		if err != nil {
			return problems, err
		}
	}
	return problems, nil
}
