package landing

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/text"
)

// way is what stands between the train and the target branch, when the project's repository is someone's checkout.
type way struct {
	// checkout is the work tree that is on the target branch, if one is.
	checkout string
	gitDir   string
	// busy names an operation under way there that the branch must not move under.
	busy string
	// dirty holds the paths with uncommitted work. It leaves out ignored files, of which there can be many.
	dirty []string
}

// operations maps the entries of a work tree's git directory to what they say is going on.
var operations = [][2]string{
	{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"sequencer", "a cherry-pick or revert"},
	{"rebase-apply", "a rebase or `git am`"}, {"rebase-merge", "a rebase"}, {"BISECT_START", "a bisection"}, {"index.lock", "a git command (index.lock)"},
}

// inspectWay looks at a local repository's work trees, and changes nothing in them.
func (r *round) inspectWay(ctx context.Context) (way, error) {
	dir, local := r.mirror.LocalDir()
	if !local || !files.Exists(filepath.Join(dir, ".git")) && !files.Exists(filepath.Join(dir, "worktrees")) && filepath.Base(dir) != ".git" {
		return way{}, nil
	}
	// The list below misnames the work tree of a submodule, or of a repository whose git directory is elsewhere.
	if files.Exists(filepath.Join(dir, ".git")) {
		own, _ := git.At(dir).Run(ctx, "rev-parse", "--absolute-git-dir", "--is-inside-work-tree", "--symbolic-full-name", "HEAD")
		if gitDir, ok := strings.CutSuffix(own, "\ntrue\nrefs/heads/"+r.target.Branch); ok {
			return inspectCheckout(ctx, git.At(dir), gitDir)
		}
	}
	out, err := git.At(dir).Output(ctx, nil, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return way{}, err
	}
	for record := range strings.SplitSeq(out, "\x00\x00") {
		facts := git.Fields(record)
		onTarget := slices.Contains(facts, "branch refs/heads/"+r.target.Branch)
		if !onTarget && !slices.Contains(facts, "detached") {
			continue
		}
		tree := git.At(strings.TrimPrefix(facts[0], "worktree "))
		if !files.Exists(tree.Dir) {
			if onTarget {
				return way{checkout: tree.Dir, busy: "the work tree is gone (`git worktree prune` forgets it)"}, nil
			}
			continue
		}
		gitDir, err := tree.Run(ctx, "rev-parse", "--absolute-git-dir")
		if err != nil {
			return way{}, err
		}
		if onTarget || returnsTo(gitDir, r.target.Branch) {
			return inspectCheckout(ctx, tree, gitDir)
		}
	}
	return way{}, nil
}

// returnsTo reports whether a detached work tree is rebasing or bisecting the branch.
func returnsTo(gitDir, branch string) bool {
	return slices.ContainsFunc([]string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"}, func(name string) bool {
		ref, _ := os.ReadFile(filepath.Join(gitDir, name))
		return strings.TrimPrefix(strings.TrimSpace(string(ref)), "refs/heads/") == branch
	})
}

func inspectCheckout(ctx context.Context, tree git.Repo, gitDir string) (way, error) {
	w := way{checkout: tree.Dir, gitDir: gitDir}
	for _, operation := range operations {
		if files.Exists(filepath.Join(gitDir, operation[0])) {
			w.busy = operation[1] + " is under way"
			return w, nil
		}
	}
	out, err := tree.Output(ctx, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	for _, entry := range git.Fields(out) {
		if state := entry[:2]; strings.Contains(state, "U") || state == "AA" || state == "DD" {
			w.busy = "conflicts are unresolved"
		}
		w.dirty = append(w.dirty, strings.TrimSuffix(entry[3:], "/"))
	}
	return w, err
}

// obstacle says why a change cannot be brought into the checkout now, or returns "". The line then watches what must
// change for the way to clear: the file, or the git directory, which each commit, stash or checkout writes.
func (r *round) obstacle(w way, change changes) string {
	if w.checkout == "" {
		return ""
	}
	if w.busy != "" {
		r.watched = append(r.watched, w.gitDir)
		return fmt.Sprintf("in the checkout %s, %s; it lands as soon as that is over", w.checkout, w.busy)
	}
	// A file is also in the way of a directory of its name, and the other way round.
	changed, directories := map[string]bool{}, map[string]bool{}
	for _, file := range change.paths {
		changed[file] = true
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			directories[dir] = true
		}
	}
	inTheWay := slices.DeleteFunc(slices.Clone(w.dirty), func(file string) bool {
		clash := directories[file]
		for ; file != "." && !clash; file = path.Dir(file) {
			clash = changed[file]
		}
		return !clash
	})
	// An ignored file is not among the dirty ones. Where case does not count, a file that is renamed in case alone is no obstacle to itself.
	for _, file := range change.added {
		info, err := os.Lstat(filepath.Join(w.checkout, file))
		if err == nil && !info.IsDir() && !slices.ContainsFunc(change.paths, func(other string) bool { return other != file && strings.EqualFold(other, file) }) {
			inTheWay = append(inTheWay, file)
		}
	}
	if len(inTheWay) == 0 {
		return ""
	}
	slices.Sort(inTheWay)
	r.watched = append(r.watched, w.gitDir, filepath.Join(w.checkout, inTheWay[0]))
	return fmt.Sprintf("the checkout %s has uncommitted work in %s; it lands as soon as that is committed, stashed or moved", w.checkout, text.Some(slices.Compact(inTheWay)))
}

// looksOf changes whenever one of the paths does.
func looksOf(paths []string) string {
	var looks strings.Builder
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			fmt.Fprintln(&looks, path, info.ModTime(), info.Size(), info.Mode())
		}
	}
	return looks.String()
}

// fastForward brings a push into the work tree that is on the target branch. Git itself has the last word on
// whether that would touch uncommitted work.
func (r *round) fastForward(ctx context.Context, checkout git.Repo, attempt push, from site) error {
	// Version 2 of the protocol serves a commit that no ref names.
	err := checkout.Do(ctx, append(git.Synced(), "-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance",
		"--no-recurse-submodules", "--", r.mirror.Dir, attempt.Tip)...)
	if err != nil {
		return err
	}
	head, err := checkout.Run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil || head != attempt.Base+"\nrefs/heads/"+r.target.Branch {
		return cmp.Or(err, fmt.Errorf("the checkout %s moved just as tickets were landing in it", checkout.Dir))
	}
	// The checkout's own merge options, such as --squash, must not apply.
	args := append(git.Synced(), "-c", "branch."+r.target.Branch+".mergeOptions=", "-c", "maintenance.auto=false")
	// A hook may run what has just landed, so it gets no more than the builders had.
	if from.cell != nil {
		args = append(args, "-c", "core.hooksPath="+os.DevNull)
	}
	checkout.Confine = func(cmd *exec.Cmd) error {
		cmd.Env = append(projectEnviron(r.ledger.Home), "GIT_REFLOG_ACTION=gitrig landing", "GIT_TERMINAL_PROMPT=0")
		return nil
	}
	// A tick that is stopping lets the merge finish, so that the checkout is never left half updated.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remoteLimit)
	defer cancel()
	return checkout.Do(ctx, append(args, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", attempt.Tip)...)
}
