package seat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// damages reports whether a git command's failure can be the clone's fault: git was not killed, and had room.
func (c Clone) damages(failure error) bool {
	return git.ExitCode(failure) > 0 && !files.DiskFull(c.home.Dir)
}

// persistently runs work in the clone once its stale locks are gone. If git fails, it tries once more, without
// the mirror's stale locks either, so that only a failure that lasts is held against the clone.
func (c Clone) persistently(ctx context.Context, work func() error) error {
	if err := c.DropStaleLocks(ctx); err != nil {
		return err
	}
	if err := work(); git.ExitCode(err) <= 0 {
		return err
	}
	if err := errors.Join(c.DropStaleLocks(ctx), c.Mirror.DropStaleLocks(ctx)); err != nil {
		return err
	}
	return work()
}

// Prepare puts the clone on the ticket's branch, or for a review at the submitted commit. What was in it is
// saved first. A builder goes on from where the ticket's last builder stopped, uncommitted files included.
// A clone in which git keeps failing is moved aside whole and made anew.
func (c Clone) Prepare(ctx context.Context, t *ticket.Ticket, target mirror.Target) (ready Prepared, err error) {
	ready.Remade = !c.Exists()
	if err := c.Ensure(ctx); err != nil {
		return ready, err
	}
	attempt := func() error { return c.prepare(ctx, t, target, &ready) }
	// If a new clone fails too, the fault lies elsewhere.
	if err = c.persistently(ctx, attempt); c.damages(err) && !files.Exists(c.discardNote()) && c.unused() {
		ready.Remade = true
		if err = c.discard(ctx, err); err == nil {
			err = c.Ensure(ctx)
		}
		if err == nil {
			err = attempt()
		}
	}
	if note, none := os.ReadFile(c.discardNote()); err == nil && none == nil {
		ready.Saved, err = append(ready.Saved, string(note)), os.Remove(c.discardNote())
	}
	return ready, err
}

// unused reports whether no git is at work in the clone, whose lock could be why another fails.
func (c Clone) unused() bool {
	running, err := proc.WorkingIn(c.Dir, "git")
	return err == nil && len(running) == 0
}

// discardNote says where a damaged clone went, until the next hand-over that succeeds puts that in the journal.
func (c Clone) discardNote() string { return c.home.Work("discarded", c.Seat.Name, c.Mirror.Name) }

// discard moves a damaged clone aside, after saving what can be saved of it for the ticket's next builder.
func (c Clone) discard(ctx context.Context, damage error) error {
	_, _ = c.Save(ctx)
	place, err := c.MoveAside()
	if err != nil {
		return err
	}
	return files.Write(c.discardNote(), fmt.Appendf(nil, "%s, a damaged clone (%s)", place, text.Line(damage.Error())), 0o600)
}

// bootMark names the start of the machine since which the clone is known to be whole.
func (c Clone) bootMark() string { return c.home.Work("booted", c.Seat.Name, c.Mirror.Name) }

func (c Clone) markWhole() error { return files.Write(c.bootMark(), []byte(proc.Boot()), 0o600) }

// rebooted reports whether the clone may have been through a power cut since it was last used.
func (c Clone) rebooted() bool {
	boot, _ := os.ReadFile(c.bootMark())
	return string(boot) != proc.Boot()
}

// revive mends what a power cut did to the clone, or else discards it.
func (c Clone) revive(ctx context.Context) error {
	err := c.persistently(ctx, func() error {
		if err := c.refill(ctx); err != nil {
			return err
		}
		return c.readOwnObjects(ctx)
	})
	switch {
	case err == nil:
		return c.markWhole()
	case c.damages(err):
		return c.discard(ctx, err)
	}
	return err
}

// refill brings back the index and the tracked files if they are empty, as a power cut leaves new files.
// A seat would otherwise commit them so.
func (c Clone) refill(ctx context.Context) error {
	root, err := os.OpenRoot(c.home.SeatDir(c.Seat.Name))
	if err != nil {
		return err
	}
	defer root.Close()
	empty := func(path string) bool {
		info, err := root.Lstat(filepath.Join(c.Mirror.Name, path))
		return err == nil && info.Mode().IsRegular() && info.Size() == 0
	}
	if empty(".git/index") {
		if err := c.Do(ctx, "read-tree", "HEAD"); err != nil {
			return err
		}
	}
	changed, err := c.Run(ctx, "diff-files", "--name-only", "-z", "--diff-filter=M")
	var emptied strings.Builder
	for path := range strings.SplitSeq(changed, "\x00") {
		if empty(path) {
			emptied.WriteString(path + "\x00")
		}
	}
	if err == nil && emptied.Len() > 0 {
		_, err = c.Output(ctx, strings.NewReader(emptied.String()), "checkout-index", "--force", "--index", "-z", "--stdin")
	}
	return err
}

// readOwnObjects reads all that the clone's refs lead to and that it does not borrow. Unlike `git fsck`, it costs
// nothing for the project's history.
func (c Clone) readOwnObjects(ctx context.Context) error {
	target, err := c.Mirror.Target(ctx)
	if err != nil {
		return fmt.Errorf("the mirror cannot be read: %s", err.Error()) // not wrapped, as it is not the clone's damage
	}
	if _, err := Inspect(ctx, c.Repo); err != nil {
		return err
	}
	_, err = c.Output(ctx, strings.NewReader("^"+target.Tip+"\n"), "pack-objects", "--revs", "--all", "--indexed-objects", "--local", "--window=0", "--stdout", "--quiet")
	return err
}
