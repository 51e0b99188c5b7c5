package seat

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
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

// snapshot commits the whole work tree on top of HEAD without touching the clone's index, branch or files.
// The same work always gives the same commit. If git cannot add some files, it returns a commit of the rest with the error.
func (c Clone) snapshot(ctx context.Context, w Work) (string, error) {
	if w.Changes == 0 && w.Head != "" {
		return c.commitUnfinished(ctx, w.Head+"^{tree}", w.Head)
	}
	// The clone's index, not HEAD, says which ignored files are tracked.
	staged, err := c.Output(ctx, nil, "ls-files", "--stage", "-z")
	if err != nil {
		return "", err
	}
	var leftOut error
	commit, err := c.commitStaged(ctx, w.Head, func(scratch git.Repo) error {
		if _, err := scratch.Output(ctx, strings.NewReader(staged), "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		err := scratch.Do(ctx, "-c", "core.safecrlf=false", "add", "--all", "--ignore-errors")
		if git.ExitCode(err) == 1 {
			leftOut, err = err, nil
		}
		return err
	})
	return commit, errors.Join(err, leftOut)
}

// commitStaged commits on top of parent what stage puts into an empty index.
func (c Clone) commitStaged(ctx context.Context, parent string, stage func(scratch git.Repo) error) (string, error) {
	// Several processes may take a snapshot at once, so each has an index of its own.
	index := filepath.Join(c.Dir, ".git", "gitrig-index-"+rand.Text())
	defer os.Remove(index)
	scratch := c.Repo
	scratch.Env = []string{"GIT_INDEX_FILE=" + index}
	if err := stage(scratch); err != nil {
		return "", err
	}
	tree, err := scratch.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return c.commitUnfinished(ctx, tree, parent)
}

func (c Clone) commitUnfinished(ctx context.Context, tree, parent string) (string, error) {
	repo := c.Repo
	repo.Env = []string{"GIT_AUTHOR_DATE=@1 +0000", "GIT_COMMITTER_DATE=@1 +0000"}
	commit := []string{"commit-tree", "--no-gpg-sign", "-m", "Unfinished work of " + c.Seat.Name}
	if parent != "" {
		commit = append(commit, "-p", parent)
	}
	if claim := c.Claim(); claim.Building {
		pushed, err := c.Resolve(ctx, claim.pushedRef())
		if err != nil {
			return "", err
		}
		if pushed != "" {
			commit = append(commit, "-m", afterPush+pushed)
		}
	}
	return repo.Run(ctx, append(commit, tree)...)
}

// afterPush starts the line by which a snapshot names the last push of its ticket that the clone knew of.
const afterPush = "After-push: "

// Overtaken reports whether a ticket's pushed commit is later work than a snapshot, as when the clone has been lost since.
// History alone cannot tell, since a builder may take a pushed commit back and go on from its parent.
func Overtaken(ctx context.Context, m mirror.Mirror, snapshot, pushed string) (bool, error) {
	out, err := m.Run(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%P%n%b", snapshot, "--")
	parent, body, _ := strings.Cut(out, "\n")
	if err != nil || parent == pushed || strings.Contains(body, afterPush+pushed) {
		return false, err
	}
	return m.Contains(ctx, pushed, parent)
}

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

// autostash returns the changes that an unfinished rebase or merge has put away, which `git stash list` leaves out, or "".
func (c Clone) autostash(ctx context.Context, w Work) (string, error) {
	for _, name := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		if w.Midway && files.Exists(filepath.Join(c.Dir, ".git", name)) {
			return c.Resolve(ctx, name)
		}
	}
	return "", nil
}

// interrupted is the snapshot to go on from if the work tree is no place for that, and otherwise "". It has the
// ticket's work as it was before half a rebase or merge, or before a look at another commit.
func (c Clone) interrupted(ctx context.Context, w Work, claim Claim) (string, error) {
	base, err := c.baseOf(ctx, w, claim)
	if err != nil || base == w.Head && !w.Midway {
		return "", err
	}
	held, err := c.autostash(ctx, w)
	if err != nil {
		return "", err
	}
	untracked, err := c.Output(ctx, nil, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return "", err
	}
	return c.commitStaged(ctx, base, func(scratch git.Repo) error {
		if err := scratch.Do(ctx, "read-tree", cmp.Or(held, base)); err != nil {
			return err
		}
		// If one cannot be added, the commits still count, and the snapshot of the work tree reports it.
		_, _ = scratch.Output(ctx, strings.NewReader(untracked), "-c", "core.safecrlf=false", "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		return nil
	})
}

// baseOf returns the last commit of a ticket's work: the tip of its branch, unless the work has gone on elsewhere.
func (c Clone) baseOf(ctx context.Context, w Work, claim Claim) (string, error) {
	branch := ticket.BranchPrefix + claim.Ticket
	if w.Branch == branch {
		return w.Head, nil
	}
	tip, err := c.Resolve(ctx, "refs/heads/"+branch)
	if err != nil || tip == "" || w.Midway && w.Branch == "" {
		return cmp.Or(tip, w.Head), err
	}
	target, err := c.Mirror.Target(ctx)
	if err != nil {
		return "", err
	}
	counts, err := c.Run(ctx, "rev-list", "--left-right", "--count", tip+"..."+w.Head, "^"+target.Tip, "--")
	if onBranch, onHead, _ := strings.Cut(counts, "\t"); onBranch != "0" && onHead == "0" {
		return tip, err
	}
	return w.Head, err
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
