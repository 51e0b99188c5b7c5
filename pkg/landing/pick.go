package landing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/mirror"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// point is a commit with its tree.
type point struct{ commit, tree string }

// pick is a ticket's work made anew on another commit. It has no commits if that one holds the work already, or
// if there is a conflict.
type pick struct {
	base    string
	tip     point
	commits []string
	changes
	conflict string
	// contested has the paths that conflict.
	contested []string
}

// picks makes picks in the mirror, with no work tree, so that nothing of a branch runs. It remembers them, so that the
// commit that lands is the very one that was gated, and so that none is signed twice.
type picks struct {
	mirror    mirror.Mirror
	version   string // of LIVE
	committer *committer
	made      map[string]pick
	trees     map[string]string
	// dropped holds the target's former tips, as of the round that last asked.
	dropped      []mirror.Dropped
	droppedKnown bool
}

// maxRemembered bounds the memory of a line that is never idle.
const maxRemembered = 4096

func (p *picks) on(m mirror.Mirror, version string) *picks {
	if p.version != version || len(p.made)+len(p.trees) > maxRemembered {
		*p = picks{mirror: m, version: version, made: map[string]pick{}, trees: map[string]string{}}
	}
	p.droppedKnown = false
	return p
}

func (p *picks) point(ctx context.Context, commit string) (point, error) {
	if p.trees[commit] == "" {
		tree, err := p.mirror.Run(ctx, "rev-parse", "--verify", commit+"^{tree}")
		if err != nil {
			return point{}, err
		}
		p.trees[commit] = tree
	}
	return point{commit, p.trees[commit]}, nil
}

func (p *picks) apply(ctx context.Context, onto point, t *ticket.Ticket) (pick, error) {
	key := strings.Join([]string{onto.commit, t.ID, t.Commit, t.Approval.By}, " ")
	if made, ok := p.made[key]; ok {
		return made, nil
	}
	made, err := p.make(ctx, onto, t)
	if err != nil {
		// The operator may be mending their identity or their key.
		p.committer = nil
		return made, fmt.Errorf("cannot put ticket %s on %s: %w", t.ID, git.Short(onto.commit), err)
	}
	p.made[key], p.trees[made.tip.commit] = made, made.tip.tree
	return made, nil
}

// maxCommits is the most commits of one ticket that land apart. The rest are folded into the last.
const maxCommits = 200

// make gives each of the ticket's commits the tree that merging it would give, so the last has exactly the merge of the
// reviewed commit. A commit that does not apply by itself is folded into the next that does, and a merge of the target
// leaves nothing behind. So history is linear, whatever the branch's was.
func (p *picks) make(ctx context.Context, onto point, t *ticket.Ticket) (pick, error) {
	made := pick{base: onto.commit, tip: onto}
	against, err := p.against(ctx, onto.commit, t)
	if err != nil {
		return made, err
	}
	originals, err := p.originals(ctx, against+".."+t.Commit, "--first-parent")
	if err != nil || len(originals) == 0 {
		return made, err
	}
	if originals[0].root {
		made.conflict = "the branch shares no history with the target. Make the change again on top of it."
		return made, nil
	}
	if against != onto.commit {
		copies, err := p.copiesOfDropped(ctx, onto.commit, t, originals)
		if len(copies) > 0 {
			made.conflict = "the branch has copies of commits that were taken off the target on purpose: " + text.Some(copies) +
				". Take each out with `git rebase --onto COMMIT^ COMMIT`, the newest first. Only if the ticket asks for one, commit its change anew."
		}
		if err != nil || made.conflict != "" {
			return made, err
		}
	}
	whole, conflicts, err := p.merge(ctx, against, t.Commit)
	if len(conflicts) > 0 {
		made.conflict, made.contested = conflictsIn(conflicts), conflicts
	}
	if err != nil || made.conflict != "" {
		return made, err
	}
	if made.changes, err = changesBetween(ctx, p.mirror.Repo, onto.tree, whole); err != nil {
		return made, err
	}
	if whole == onto.tree {
		// Either the work is there already, or the commit is empty on purpose.
		empty, err := p.mirror.Test(ctx, "diff", "--quiet", "--no-ext-diff", "--ignore-submodules=none", against+"..."+t.Commit, "--")
		if !empty {
			return made, err
		}
	}
	var folded []original
	for i, o := range originals {
		folded = append(folded, o)
		tree, last := whole, i == len(originals)-1
		if !last {
			if i >= maxCommits {
				continue
			}
			if tree, conflicts, err = p.merge(ctx, against, o.id); err != nil {
				return made, err
			} else if len(conflicts) > 0 {
				continue
			}
		}
		if tree != made.tip.tree || last && len(made.commits) == 0 {
			commit, err := p.commit(ctx, made.tip.commit, tree, folded, t)
			if err != nil {
				return made, err
			}
			made.tip, made.commits = point{commit, tree}, append(made.commits, commit)
		}
		folded = nil
	}
	return made, nil
}

// original is one commit of a ticket's branch.
type original struct {
	id, name, email, date, message string
	merge, root                    bool
}

// originals lists the commits of a range that an option of git's chooses, oldest first.
func (p *picks) originals(ctx context.Context, span, which string) ([]original, error) {
	out, err := p.mirror.Output(ctx, nil, "log", "-z", "--reverse", which, "--no-show-signature", "--encoding=UTF-8", "--date=raw",
		"--format=%H%n%P%n%an%n%ae%n%ad%n%B", span, "--")
	var all []original
	for _, record := range git.Fields(out) {
		f := append(strings.SplitN(record, "\n", 6), make([]string, 5)...)
		all = append(all, original{id: f[0], merge: strings.Contains(f[1], " "), root: f[1] == "", name: f[2], email: f[3], date: f[4], message: f[5]})
	}
	return all, err
}

// commit makes one commit out of those that were folded together. It keeps the author of the first.
func (p *picks) commit(ctx context.Context, parent, tree string, folded []original, t *ticket.Ticket) (string, error) {
	if plain := slices.DeleteFunc(slices.Clone(folded), func(o original) bool { return o.merge }); len(plain) > 0 {
		folded = plain
	}
	messages := make([]string, len(folded))
	for i, o := range folded {
		messages[i] = o.message
	}
	if p.committer == nil {
		who, err := operatorAsCommitter(ctx, p.mirror)
		if err != nil {
			return "", err
		}
		p.committer = &who
	}
	return p.committer.commit(ctx, p.mirror.Repo, folded[0], tree, withTrailers(strings.Join(messages, "\n"), t), parent)
}

// changes holds the paths that differ between two trees, and those of them that are new.
type changes struct{ paths, added []string }

func changesBetween(ctx context.Context, repo git.Repo, from, to string) (changes, error) {
	out, err := repo.Output(ctx, nil, "diff-tree", "-r", "-z", "--name-status", "--no-renames", "--ignore-submodules=none", from, to)
	var c changes
	for entry := range slices.Chunk(git.Fields(out), 2) {
		if c.paths = append(c.paths, entry[len(entry)-1]); entry[0] == "A" {
			c.added = append(c.added, entry[len(entry)-1])
		}
	}
	return c, err
}
