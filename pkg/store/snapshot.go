package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"gitrig/pkg/fault"
)

// Format is the newest layout that this program understands.
const Format = 1

const formatFile = "format.json"

func formatContent() []byte { return fmt.Appendf(nil, "{\"format\": %d}\n", Format) }

// Snapshot is the store at one commit.
type Snapshot struct {
	store        *Store
	commit, root plumbing.Hash
}

func (s *Store) snapshot(id plumbing.Hash) (*Snapshot, error) {
	commit, err := s.objects.commit(id)
	if err != nil {
		return nil, err
	}
	snap := &Snapshot{store: s, commit: id, root: commit.TreeHash}
	if err := snap.checkFormat(); err != nil {
		return nil, err
	}
	return snap, nil
}

func (v *Snapshot) checkFormat() error {
	id, err := v.store.objects.lookUp(v.root, formatFile)
	if err != nil || id == blobID(formatContent()) {
		return err
	}
	var stated struct{ Format int }
	if !id.IsZero() {
		data, err := v.store.objects.blob(id)
		if err != nil {
			return err
		}
		_ = json.Unmarshal(data, &stated) // what does not parse states no format
	}
	switch {
	case stated.Format < 1:
		return fault.Refused.Errorf("%s is not a rig's STATE: commit %.10s has no valid %s", v.store.dir, v.commit, formatFile)
	case stated.Format > Format:
		return fault.Refused.Errorf("%s has format %d, and this gitrig knows formats up to %d: use a newer gitrig", v.store.dir, stated.Format, Format)
	}
	return nil
}

// At returns the store as it was at a past time, to the second.
func (s *Store) At(when time.Time) (*Snapshot, error) {
	tip, err := s.View()
	if err != nil {
		return nil, err
	}
	id, err := s.git().Run(context.Background(), "rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", max(when.Unix(), 0)), tip.Commit(), "--")
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, fault.NotFound.Errorf("the rig did not exist at %s: give a later time", when.Format(time.RFC3339))
	}
	return s.snapshot(plumbing.NewHash(id))
}

// Commit is the id of the snapshot's commit.
func (v *Snapshot) Commit() string { return v.commit.String() }

// Read implements Reader. It warns if the file's readable copy has been edited.
func (v *Snapshot) Read(path string) ([]byte, error) {
	id, err := v.store.objects.lookUp(v.root, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if id.IsZero() || path == "" || path[len(path)-1] == '/' {
		return nil, notExist(path)
	}
	// The copy is quicker to read than a packed object, and its hash proves it right.
	if data, ok := v.store.readCopy(path, id); ok {
		return data, nil
	}
	v.warnIfEdited(path, id)
	data, err := v.store.objects.blob(id)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func notExist(path string) error { return &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist} }

// List implements Reader.
func (v *Snapshot) List(dir string) ([]string, error) {
	id, err := v.store.objects.lookUp(v.root, asDir(dir))
	if err != nil {
		return nil, err
	}
	entries, err := v.store.objects.tree(id)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	slices.Sort(names)
	return names, err
}

// Scan implements Reader.
func (v *Snapshot) Scan(index, keyPrefix string) iter.Seq2[Row, error] {
	return v.scan(index, keyPrefix, v.store.ifFree)
}
