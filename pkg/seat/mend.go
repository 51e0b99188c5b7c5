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
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// CloneReplaced is a damaged clone's being moved aside. Its Data has the path.
const CloneReplaced journal.Kind = "seat.clone-replaced"

// damages reports whether a git command's failure can be the clone's fault: git was not killed, and had room.
func (c Clone) damages(failure error) bool {
	return git.ExitCode(failure) > 0 && !files.DiskFull(c.home.Dir)
}

// persistently runs work in the clone once its stale locks are gone, and once more if git fails.
func (c Clone) persistently(ctx context.Context, work func() error) (err error) {
	for range 2 {
		if err = c.DropStaleLocks(ctx); err == nil {
			err = work()
		}
		if git.ExitCode(err) <= 0 {
			break
		}
	}
	return err
}

// Prepare puts the clone on the ticket's branch, or for a review at the submitted commit. What was in it is
// saved first. A builder goes on from where the ticket's last builder stopped, uncommitted files included.
// A clone in which git keeps failing is moved aside whole and made anew.
func (c Clone) Prepare(ctx context.Context, t *ticket.Ticket, target mirror.Target) (ready Prepared, err error) {
	if err := c.Ensure(ctx); err != nil {
		return ready, err
	}
	var saved []string
	attempt := func() (err error) {
		ready, err = c.prepare(ctx, t, target)
		saved = append(saved, ready.Saved...)
		ready.Saved = saved
		return err
	}
	// The mark stays until a hand-over succeeds: if a new clone fails too, the fault lies elsewhere.
	replaced := c.home.Work("replaced", c.Seat.Name, c.Mirror.Name)
	if err = c.persistently(ctx, attempt); c.damages(err) && !files.Exists(replaced) && c.unused() {
		if err = errors.Join(files.Write(replaced, nil, 0o600), c.discard(ctx, err)); err == nil {
			err = c.Ensure(ctx)
		}
		if err == nil {
			err = attempt()
		}
	}
	if err != nil {
		return ready, err
	}
	return ready, os.RemoveAll(replaced)
}

// unused reports whether no git is at work in the clone, whose lock could be why another fails.
func (c Clone) unused() bool {
	running, err := proc.WorkingIn(c.Dir, "git")
	return err == nil && len(running) == 0
}

// discard moves a damaged clone aside, after saving what can be saved of it for the ticket's next builder.
func (c Clone) discard(ctx context.Context, damage error) error {
	l, err := ledger.Open(c.home, nil)
	if err != nil {
		return err
	}
	_, _ = c.Save(ctx)
	place, err := c.MoveAside()
	if err != nil {
		return err
	}
	return l.Update(ledger.System, func(change *ledger.Change) error {
		why := fmt.Sprintf("its clone is kept as %s and made anew, after %s", place, text.Line(damage.Error()))
		change.Log(journal.Entry{Kind: CloneReplaced, Seat: c.Seat.Name, Text: why, Data: map[string]string{"path": place}})
		return nil
	})
}

// bootMark names the start of the machine since which the clone is known to be whole.
func (c Clone) bootMark() string { return c.home.Work("booted", c.Seat.Name, c.Mirror.Name) }

func (c Clone) markWhole() error { return files.Write(c.bootMark(), []byte(proc.Boot()), 0o600) }

// rebooted reports whether the clone may have been through a power cut since it was last used.
func (c Clone) rebooted() bool {
	boot, _ := os.ReadFile(c.bootMark())
	return string(boot) != proc.Boot()
}

// revive mends what a power cut did to the clone, or else discards it. It changes nothing after a clean shutdown.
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
