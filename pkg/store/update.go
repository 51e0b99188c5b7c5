package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"gitrig/pkg/clock"
	"gitrig/pkg/git"
	"gitrig/pkg/text"
)

// Message says who made a commit, why and when. The zero Time means now.
type Message struct {
	Actor, Text string
	Time        time.Time
}

// A commit with more objects than this is written as one pack.
const maxLooseObjects = 200

// Update runs fn under the lock and makes its writes one commit, which is durable when Update returns.
// With no writes there is no commit. After an error nothing has changed, unless the error is from the
// final sync, and then it says so. fn must not call Update.
func (s *Store) Update(fn func(*Tx) (Message, error)) error {
	log, err := s.transact(fn)
	if log != nil {
		defer log.Close()
	}
	if err != nil || s.isDurable(log.mark.Commit) {
		return err
	}
	// Outside the lock, one sync serves all the writers that came before it. It is needed with no
	// writes too: fn may have found its work done by a writer that was killed before its own sync.
	if err := s.syncLog(log.File, log.mark.Commit); err != nil {
		return err
	}
	if m := log.mark; m.Commits >= overdueCommits && m.Commits%dueCommits == 0 {
		if err := s.Upkeep(context.Background()); err != nil {
			s.warn("%v", err)
		}
	}
	return nil
}

func (s *Store) transact(fn func(*Tx) (Message, error)) (*redoLog, error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	log, tip, err := s.settle()
	if err != nil {
		return nil, err
	}
	tx := &Tx{base: tip}
	message, err := fn(tx)
	if err = cmp.Or(err, tx.err); err != nil {
		return log, err
	}
	d := newDraft(s.objects)
	root, err := d.build("", tip.root, &tx.edits)
	if err != nil || len(d.changes) == 0 {
		return log, err
	}
	commit, err := d.addCommit(root, message, tip.commit)
	if err != nil {
		return log, err
	}
	return log, s.publish(log, tip, d, commit)
}

func (d *draft) addCommit(root plumbing.Hash, m Message, parents ...plumbing.Hash) (plumbing.Hash, error) {
	if m.Time.IsZero() {
		m.Time = clock.Now()
	}
	name := git.AuthorName(m.Actor)
	who := object.Signature{Name: name, Email: strings.ReplaceAll(name, " ", "-") + "@gitrig.invalid", When: m.Time.UTC()}
	return d.add(&object.Commit{Author: who, Committer: who, Message: text.Safe(strings.TrimSpace(m.Text)) + "\n", TreeHash: root, ParentHashes: parents})
}

// publish stores a draft and moves the branch to it. Every step before the move can fail with no effect,
// and every step after it is one that the next writer can finish.
func (s *Store) publish(log *redoLog, tip *Snapshot, d *draft, commit plumbing.Hash) error {
	updates, err := s.indexUpdates(tip, d)
	if err != nil {
		return err
	}
	entry := record{previous: tip.commit, commit: commit}
	if entry.objects, err = s.objects.write(d.batch); err != nil {
		return s.unchanged(err)
	}
	end, err := log.write(entry)
	if err != nil {
		return s.unchanged(err)
	}
	for _, update := range updates {
		update()
	}
	if err := s.swapRef(tip.commit, commit); err != nil {
		log.retract()
		return s.unchanged(err)
	}
	log.advance(commit, end)
	if err = s.applyCopies(d.changes); err == nil {
		err = log.saveMark()
	}
	if err != nil {
		s.warn("the change is stored, but the readable files in %s lag behind it until the next one: %v", s.dir, err)
	}
	return nil
}

func (s *Store) unchanged(err error) error {
	return fmt.Errorf("nothing was changed, as %s could not be written: %w", s.dir, err)
}

// write stores a batch and returns the objects that are not yet synced, for the redo log to hold.
func (o *objects) write(b batch) ([]looseObject, error) {
	if len(b.objects) > maxLooseObjects {
		return nil, o.writePack(b)
	}
	unsynced, err := o.encodeLoose(b)
	for _, loose := range unsynced {
		if err := o.writeLoose(loose); err != nil {
			return nil, err
		}
	}
	return unsynced, err
}
