package configure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// Edit collects the changes of one commit to DEV. Paths are relative to Dir, with slashes.
type Edit struct {
	Dir string // DEV, which no other gitrig command changes until the commit is made

	changes map[string]*rig.File // nil deletes
	taken   map[string]bool
	working map[string]*rig.File // what the work tree gets instead, where it keeps an uncommitted edit
}

// Write sets a file's content.
func (e *Edit) Write(path string, data []byte) { e.changes[path] = &rig.File{Data: data} }

// Add sets the content and mode of files, whatever the work tree has in their place.
func (e *Edit) Add(all map[string]rig.File) {
	for path, file := range all {
		e.changes[path], e.taken[path] = &file, true
	}
}

// Delete removes a file.
func (e *Edit) Delete(path string) { e.changes[path] = nil }

// Take says that the operator's uncommitted changes to a file belong in this commit. Without it they refuse the commit.
func (e *Edit) Take(path string) { e.taken[path] = true }

// revise changes the committed file and the work tree's alike, so that an uncommitted edit stays as that.
func (e *Edit) revise(ctx context.Context, path string, change func([]byte) ([]byte, error)) error {
	working, err := rig.ReadSaved(e.Dir, path)
	if err == nil {
		working, err = change(working)
	}
	if err != nil {
		return err
	}
	committed, err := At(e.Dir).Output(ctx, nil, "cat-file", "blob", "HEAD:"+path)
	var revised []byte
	if err == nil {
		revised, err = change([]byte(committed))
	}
	if err != nil {
		return fault.Refused.Errorf("commit your changes to %s first, as the committed file cannot be used: %w", path, err)
	}
	e.Write(path, revised)
	e.taken[path], e.working[path] = true, &rig.File{Data: working}
	return nil
}

// Commit is the one way in which gitrig changes DEV. Under DEV's lock it calls fn, which reads what it needs from
// Edit.Dir and returns the commit's message. It commits the paths that fn names, on the branch that DEV is on, and
// leaves all else in the work tree and the index as it was. It returns "" when the commit would change nothing.
// After an error nothing has changed.
func Commit(ctx context.Context, h home.Rig, actor string, fn func(*Edit) (message string, err error)) (string, error) {
	dev, err := OpenDev(h)
	if err != nil {
		return "", err
	}
	unlock, err := files.Lock(ctx, h.Private("dev.lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	return dev.Commit(ctx, actor, fn)
}

// Commit is the package's Commit without the lock, for a DEV that no rig has yet.
func (r Repo) Commit(ctx context.Context, actor string, fn func(*Edit) (message string, err error)) (string, error) {
	edit := &Edit{Dir: r.Dir, changes: map[string]*rig.File{}, taken: map[string]bool{}, working: map[string]*rig.File{}}
	message, err := fn(edit)
	if err != nil || len(edit.changes) == 0 {
		return "", err
	}
	if err := edit.refuseUnlessSafe(ctx); err != nil {
		return "", err
	}
	return edit.commit(ctx, actor, message)
}

func (e *Edit) paths() []string { return slices.Sorted(maps.Keys(e.changes)) }

func (e *Edit) refuseUnlessSafe(ctx context.Context) error {
	dev := At(e.Dir)
	branch, err := dev.Branch(ctx)
	if err != nil {
		return err
	}
	merging, err := dev.Resolve(ctx, "MERGE_HEAD")
	if err != nil {
		return err
	}
	if branch == "" || merging != "" {
		return fault.Refused.Errorf("DEV (%s) is in a merge or on no branch: finish what `git status` shows there, and try again", e.Dir)
	}
	own := slices.DeleteFunc(e.paths(), func(path string) bool { return e.taken[path] })
	if len(own) == 0 {
		return nil
	}
	changed, err := dev.Uncommitted(ctx, own...)
	if err == nil && len(changed) > 0 {
		err = fault.Refused.Errorf("DEV (%s) has uncommitted changes to %s, which this would sweep up: commit or undo them, and try again", e.Dir, text.Some(changed))
	}
	return err
}

// commit builds the commit, and then moves the files, the index and the ref to it. In that order, a crash
// leaves no more than an uncommitted edit.
func (e *Edit) commit(ctx context.Context, actor, message string) (string, error) {
	for path := range e.changes {
		if !fs.ValidPath(path) || path == "." || slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
			return "", fault.Invalid.Errorf("%q cannot be a file of the rig: give a plain path below DEV", path)
		}
	}
	dev := At(e.Dir)
	parent, err := dev.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	id, differs, err := e.build(ctx, parent, actor, message)
	if err != nil {
		return "", fmt.Errorf("committing to %s: %w", e.Dir, err)
	}
	before, err := e.onDisk()
	if err != nil {
		return "", err
	}
	// Once begun, these few steps run to their end.
	ctx = context.WithoutCancel(ctx)
	after := maps.Clone(e.changes)
	maps.Copy(after, e.working)
	if err = e.place(after); err == nil {
		err = e.stage(ctx, id)
	}
	if err == nil && differs {
		if err = dev.Do(ctx, "update-ref", "-m", "gitrig", "HEAD", id, parent); err != nil {
			err = errors.Join(err, e.stage(ctx, "HEAD"))
		}
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("committing to %s: %w", e.Dir, err), e.place(before))
	}
	if !differs {
		return "", nil
	}
	return id, nil
}

// onDisk returns the work tree's present version of each changed path.
func (e *Edit) onDisk() (map[string]*rig.File, error) {
	present := map[string]*rig.File{}
	for path := range e.changes {
		info, err := os.Stat(filepath.Join(e.Dir, path))
		if errors.Is(err, fs.ErrNotExist) {
			present[path] = nil
			continue
		}
		data, err := os.ReadFile(filepath.Join(e.Dir, path))
		if err != nil {
			return nil, err
		}
		present[path] = &rig.File{Data: data, Executable: info.Mode()&0o100 != 0}
	}
	return present, nil
}

func (e *Edit) place(contents map[string]*rig.File) error {
	for path, c := range contents {
		full := filepath.Join(e.Dir, path)
		if c == nil {
			if err := os.Remove(full); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			continue
		}
		if err := c.Write(full); err != nil {
			return err
		}
	}
	return nil
}
