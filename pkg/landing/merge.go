package landing

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// droppedSince returns the tips that the target has lost since a ticket was filed.
func (p *picks) droppedSince(ctx context.Context, t *ticket.Ticket) (tips []string, err error) {
	if !p.droppedKnown {
		if p.dropped, err = p.mirror.DroppedTips(ctx); err != nil {
			return nil, err
		}
		p.droppedKnown = true
	}
	for _, d := range p.dropped {
		// A revert is built on the commit that landed, however long ago that was rewritten.
		if d.Seen.After(t.Created) || strings.HasPrefix(t.Key, revertKey) {
			tips = append(tips, d.Commit)
		}
	}
	return tips, nil
}

// against returns what to merge a ticket with so as to put it on a commit. That is the commit itself, unless the target
// has been amended or reset since the ticket was filed. Its branch may then begin with commits that were dropped on
// purpose, and a stand-in that has those as ancestors keeps them from coming back.
func (p *picks) against(ctx context.Context, onto string, t *ticket.Ticket) (string, error) {
	parents, err := p.droppedSince(ctx, t)
	if len(parents) == 0 {
		return onto, err
	}
	standIn, err := rigAsCommitter.commit(ctx, p.mirror.Repo, original{}, onto+"^{tree}", "The target with what it has dropped", append(parents, onto)...)
	if err != nil {
		return "", err
	}
	// A dropped commit that is itself submitted is wanted back.
	if wanted, err := p.mirror.Contains(ctx, standIn, t.Commit); wanted || err != nil {
		return onto, err
	}
	return standIn, nil
}

// copiesOfDropped names those of a ticket's commits that a plain rebase has copied from what the target dropped.
// A copy keeps the author, the date and the message. What the ticket itself had landed may come back.
func (p *picks) copiesOfDropped(ctx context.Context, onto string, t *ticket.Ticket, commits []original) ([]string, error) {
	tips, err := p.droppedSince(ctx, t)
	if err != nil {
		return nil, err
	}
	likeness := func(o original) string { return o.email + "\n" + o.date + "\n" + o.message }
	dropped := map[string]bool{}
	for _, tip := range tips {
		gone, err := p.originals(ctx, onto+".."+tip, "--no-merges")
		if err != nil {
			return nil, err
		}
		for _, o := range gone {
			dropped[likeness(o)] = !strings.Contains(o.message, TicketTrailer+": "+t.ID)
		}
	}
	var copies []string
	for _, o := range commits {
		if dropped[likeness(o)] {
			copies = append(copies, git.Short(o.id))
		}
	}
	return copies, nil
}

// rebaseAdvice is for the note of a ticket that goes back on a branch with commits which the target has dropped.
// A plain rebase would change nothing, or would copy them, and the copies would land as the ticket's own.
func (r *round) rebaseAdvice(ctx context.Context, id string) (string, error) {
	t, err := r.view.Ticket(id)
	if err != nil {
		return "", err
	}
	against, err := r.picks.against(ctx, r.target.Tip, t)
	if err != nil || against == r.target.Tip {
		return "", err
	}
	bases, err := r.mirror.Run(ctx, "merge-base", "--all", against, t.Commit)
	if git.ExitCode(err) == 1 {
		return "", nil
	}
	for base := range strings.FieldsSeq(bases) {
		if kept, err := r.targetHas(ctx, base); !kept {
			return fmt.Sprintf("\nThe branch begins with commits that %[1]s does not have any more, and that must not come back. "+
				"Before any other rebase, run `git rebase --onto origin/%[1]s %[2]s`.", r.target.Branch, base), err
		}
	}
	return "", err
}

// merge returns the tree of a merge, or the paths that conflict.
func (p *picks) merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	if tree, conflicts, err = p.mergeTree(ctx, nil, ours, theirs); len(conflicts) == 0 {
		return tree, nil, err
	}
	// With no work tree git reads no attributes, yet a project may ask to keep both sides' lines, as of its changelog.
	attributes, _ := p.mirror.Output(ctx, nil, "cat-file", "blob", ours+":.gitattributes")
	var rules []byte
	for line := range strings.Lines(attributes) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(words[1:], "merge=union") {
			rules = append(rules, words[0]+" merge=union\n"...)
		} else if len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool { return word == "binary" || strings.Contains(word, "merge") }) {
			rules = append(rules, words[0]+" !merge\n"...)
		}
	}
	if rules == nil {
		return "", conflicts, nil
	}
	path := filepath.Join(p.mirror.Dir, "merge-attributes")
	if err := files.Write(path, rules, 0o644); err != nil {
		return "", nil, err
	}
	return p.mergeTree(ctx, []string{"-c", "core.attributesFile=" + path}, ours, theirs)
}

func (p *picks) mergeTree(ctx context.Context, config []string, ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := p.mirror.Output(ctx, nil, append(config, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)...)
	const usageError = 129
	switch parts := git.Fields(out); {
	case git.ExitCode(err) == 1 && len(parts) == 1:
		return "", []string{"renamed directories"}, nil
	case git.ExitCode(err) == 1 && len(parts) > 1:
		return "", slices.Compact(parts[1:]), nil
	case git.ExitCode(err) == usageError:
		return "", nil, fault.Invalid.Errorf("landing needs git 2.38 or later: upgrade git")
	case err != nil:
		return "", nil, err
	default:
		return parts[0], nil, nil
	}
}

func conflictsIn(paths []string) string {
	return "there are conflicts in " + text.Some(paths) + "."
}
