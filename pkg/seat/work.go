package seat

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// Work is the state of a work tree.
type Work struct {
	Head    string // empty before a first commit
	Branch  string // empty when detached
	Changes int    // files that are changed or untracked
	Stashes int
	// Midway is set during a rebase, a merge or the like.
	Midway bool
}

// Clean reports whether HEAD holds all that is in the work tree.
func (w Work) Clean() bool { return w.Changes == 0 && !w.Midway }

// operations maps git's marker of each unfinished operation to the command that can give it up.
var operations = map[string]string{
	"rebase-merge": "rebase", "rebase-apply/rebasing": "rebase", "rebase-apply/applying": "am",
	"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert",
}

func underWay(repo git.Repo) (commands []string) {
	for marker, command := range operations {
		if files.Exists(filepath.Join(repo.Dir, ".git", marker)) {
			commands = append(commands, command)
		}
	}
	return commands
}

// Inspect reads the state of a work tree in one call of git, and takes no lock.
func Inspect(ctx context.Context, repo git.Repo) (Work, error) {
	out, err := repo.Run(ctx, "status", "--porcelain=v2", "--branch", "--show-stash", "--no-ahead-behind", "--untracked-files=normal", "--ignore-submodules=dirty")
	w := Work{Midway: len(underWay(repo)) > 0}
	for line := range strings.Lines(out) {
		header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "# ")
		switch key, value, _ := strings.Cut(header, " "); {
		case !isHeader:
			w.Changes++
		case key == "branch.oid" && value != "(initial)":
			w.Head = value
		case key == "branch.head" && value != "(detached)":
			w.Branch = value
		case key == "stash":
			_, _ = fmt.Sscan(value, &w.Stashes)
		}
	}
	return w, err
}

// The mirror's refs to work that was taken out of clones.
const (
	// SavedRefs has SEAT/TIME-N for whatever a clone held and the mirror did not.
	SavedRefs = "refs/gitrig/saved/"
	// UnfinishedRefs has TICKET/CLAIM: a commit of the work tree, on top of the branch as its builder left it.
	UnfinishedRefs = "refs/gitrig/unfinished/"
)

// lacking returns those of the commits that the mirror does not have.
func (c Clone) lacking(ctx context.Context, commits []string) ([]string, error) {
	commits = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit string) bool { return commit == "" })
	out, err := c.Mirror.Output(ctx, strings.NewReader(strings.Join(commits, "\n")), "cat-file", "--batch-check")
	var missing []string
	for line := range strings.Lines(out) {
		if commit, ok := strings.CutSuffix(line, " missing\n"); ok {
			missing = append(missing, commit)
		}
	}
	return missing, err
}

// Keep copies commits to the mirror and points refs at them. The clone only makes a pack, so none of its
// hooks or settings act on the mirror; and the mirror checks the pack, so success is proof.
func (c Clone) Keep(ctx context.Context, refs map[string]string) error {
	if len(refs) == 0 {
		return nil
	}
	if err := keepLargeFiles(c.home, c.Seat.Name, c.Mirror); err != nil {
		return err
	}
	var wanted strings.Builder
	for _, commit := range refs {
		fmt.Fprintln(&wanted, commit)
	}
	if target, err := c.Mirror.Target(ctx); err == nil {
		fmt.Fprintln(&wanted, "^"+target.Tip)
	}
	pack, err := c.Command(ctx, "pack-objects", "--revs", "--local", "--stdout", "--quiet")
	if err != nil {
		return err
	}
	pack.Stdin = strings.NewReader(wanted.String())
	stream, err := pack.StdoutPipe()
	if err != nil {
		return err
	}
	if err := pack.Start(); err != nil {
		return err
	}
	deposit := c.Deposit
	if deposit == nil {
		deposit = Take
	}
	err = deposit(ctx, c.Mirror, stream, refs)
	_ = stream.Close()
	if err := errors.Join(err, pack.Wait()); err != nil {
		return fmt.Errorf("saving the work in %s: %w", c.Dir, err)
	}
	return nil
}

// tips lists the commits that hold the clone's work: HEAD, each branch and each stash.
func (c Clone) tips(ctx context.Context, w Work) ([]string, error) {
	out, err := c.Run(ctx, "for-each-ref", "--format=%(objectname)", "refs/heads")
	if err == nil && w.Stashes > 0 {
		var stashes string
		stashes, err = c.Run(ctx, "stash", "list", "--format=%H")
		out += "\n" + stashes
	}
	if err != nil {
		return nil, err
	}
	held, err := c.autostash(ctx, w)
	return append(strings.Fields(out), w.Head, held), err
}

// Unsaved says what the clone holds that is nowhere else, or "" if there is nothing.
func (c Clone) Unsaved(ctx context.Context) (string, error) {
	w, err := Inspect(ctx, c.Repo)
	if err != nil {
		return "", err
	}
	tips, err := c.tips(ctx, w)
	var snapshot string
	if err == nil && !w.Clean() {
		snapshot, err = c.snapshot(ctx, w)
	}
	if err != nil {
		return "", err
	}
	switch missing, err := c.lacking(ctx, append(tips, snapshot)); {
	case err != nil || len(missing) == 0:
		return "", err
	case slices.Contains(missing, snapshot):
		return "uncommitted changes", nil
	}
	return "commits or stashes that are not pushed", nil
}

// Save copies the clone's commits, stashes and uncommitted files to the mirror, and changes nothing in the clone.
// It returns the refs that it made.
func (c Clone) Save(ctx context.Context) ([]string, error) {
	w, err := Inspect(ctx, c.Repo)
	if err != nil {
		return nil, err
	}
	return c.save(ctx, w)
}

func (c Clone) save(ctx context.Context, w Work) ([]string, error) { return c.saveAs(ctx, w, false) }

func (c Clone) saveAs(ctx context.Context, w Work, checkpoint bool) ([]string, error) {
	tips, err := c.tips(ctx, w)
	if err != nil {
		return nil, err
	}
	missing, err := c.lacking(ctx, tips)
	if err != nil {
		return nil, err
	}
	claim, refs := c.Claim(), map[string]string{}
	resumable := claim.Building && w.Head != ""
	if resumable {
		if before, err := c.interrupted(ctx, w, claim); err != nil {
			return nil, err
		} else if before != "" {
			refs[claim.unfinishedRef()], resumable = before, false
		}
	}
	unsaved := !w.Clean() || slices.Contains(missing, w.Head)
	// Work that the mirror has gets the ref too, if the next builder would otherwise go on from something else.
	var earlier string
	var astray bool
	if resumable {
		if earlier, astray, err = c.recorded(ctx, claim, w.Head); err == nil && !unsaved && !astray {
			astray, err = c.unsubmitted(ctx, claim, w.Head)
		}
		if err != nil {
			return nil, err
		}
	}
	// A file that git cannot add fails the save, but the ticket still goes on from all the rest.
	var leftOut error
	if unsaved || astray {
		var snapshot string
		if snapshot, leftOut = c.snapshot(ctx, w); snapshot == "" {
			return nil, leftOut
		}
		missing = slices.DeleteFunc(missing, func(commit string) bool { return commit == w.Head })
		if resumable && snapshot != earlier {
			refs[claim.unfinishedRef()] = snapshot
		}
		if unsaved && (!checkpoint || !resumable) {
			fresh, err := c.lacking(ctx, []string{snapshot})
			if err != nil {
				return nil, err
			}
			missing = append(missing, fresh...)
		}
	}
	var made []string
	for _, commit := range missing {
		ref := SavedRef(c.Seat.Name, clock.Now(), commit)
		refs[ref], made = commit, append(made, ref)
	}
	return made, errors.Join(c.Keep(ctx, refs), leftOut)
}

// recorded returns the claim's last snapshot, and whether the mirror has any snapshot of its ticket or a push other than head.
func (c Clone) recorded(ctx context.Context, claim Claim, head string) (snapshot string, other bool, err error) {
	branch := "refs/heads/" + ticket.BranchPrefix + claim.Ticket
	out, err := c.Mirror.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname)", UnfinishedRefs+claim.Ticket+"/", branch)
	for line := range strings.Lines(out) {
		ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		if ref == claim.unfinishedRef() {
			snapshot = commit
		}
		other = other || ref != branch || commit != head
	}
	return snapshot, other, err
}

// unsubmitted reports whether head, which the mirror has, is neither a submission of the ticket nor on the target.
func (c Clone) unsubmitted(ctx context.Context, claim Claim, head string) (bool, error) {
	submitted, err := c.Mirror.Run(ctx, "for-each-ref", "--points-at", head, mirror.SubmittedRefs+claim.Ticket+"/")
	if err != nil || submitted != "" {
		return false, err
	}
	target, err := c.Mirror.Target(ctx)
	if err != nil {
		return false, err
	}
	landed, err := c.Mirror.Contains(ctx, target.Tip, head)
	return !landed, err
}

// SavedRef names the ref for a commit that is taken out of a seat's clone.
func SavedRef(seat string, now time.Time, commit string) string {
	return fmt.Sprintf("%s%s/%s-%s", SavedRefs, seat, now.Format("20060102T150405"), git.Short(commit))
}

// RecordSaved journals where in a mirror a seat's work has been put, if it had any.
func RecordSaved(l *ledger.Ledger, seat, mirrorDir string, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	return l.Update(ledger.System, func(change *ledger.Change) error {
		change.Log(journal.Entry{Kind: journal.WorkSaved, Seat: seat, Text: strings.Join(refs, ", "), Data: map[string]string{"mirror": mirrorDir}})
		return nil
	})
}

// RecordSaved is [RecordSaved] for what Save returned.
func (c Clone) RecordSaved(l *ledger.Ledger, refs []string) error {
	return RecordSaved(l, c.Seat.Name, c.Mirror.Dir, refs)
}

// Ignored lists what is in the clone that git ignores, and that Save therefore leaves out.
func (c Clone) Ignored(ctx context.Context) ([]string, error) {
	out, err := c.Run(ctx, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
	return git.Fields(out), err
}
