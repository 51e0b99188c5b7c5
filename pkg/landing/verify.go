package landing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
)

// Checked is one commit of the target, and how it got there.
type Checked struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Author  string `json:"author"`
	// Ticket is the one that the commit names, or that a receipt gives it.
	Ticket   string `json:"ticket,omitempty"`
	Reviewer string `json:"reviewer,omitempty"`
	// Problem is empty for a commit that was reviewed, gated and landed by the rig.
	Problem string `json:"problem,omitempty"`

	parent, tree string
}

// firstParents lists the commits that a branch itself went through, newest first.
func firstParents(ctx context.Context, repo git.Repo, args ...string) ([]Checked, error) {
	format := "--format=%H%n%P%n%T%n%an%n%s%n%(trailers:key=" + TicketTrailer + ",valueonly,separator=%x20)"
	out, err := repo.Output(ctx, nil, slices.Concat([]string{"log", "-z", "--first-parent", "--no-show-signature", format}, args, []string{"--"})...)
	commits := []Checked{}
	for _, record := range git.Fields(out) {
		f := append(strings.SplitN(record, "\n", 6), make([]string, 5)...)
		parent, _, _ := strings.Cut(f[1], " ")
		id, _, _ := strings.Cut(strings.TrimSpace(f[5]), " ")
		commits = append(commits, Checked{Commit: f[0], parent: parent, tree: f[2], Author: f[3], Subject: f[4], Ticket: id})
	}
	return commits, err
}

// Verify checks commits of a project's target against the receipts in STATE, newest first. The span is FROM..TO or
// FROM, which means up to the tip. Without one it begins where the rig first landed something.
func Verify(ctx context.Context, l *ledger.Ledger, actor ledger.Actor, project, span string) ([]Checked, error) {
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	m, err := mirror.Of(l.Home, live, project)
	if err != nil {
		return nil, err
	}
	look := m.Fetch
	if actor.IsSeat() { // which has no way to the real repository
		look = m.Target
	}
	target, err := look(ctx)
	if err != nil {
		return nil, err
	}
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	st, err := readStanding(view, m.Name)
	if err != nil {
		return nil, err
	}
	from, to, _ := strings.Cut(span, "..")
	ends := []string{cmp.Or(from, st.Origin, target.Tip), cmp.Or(to, target.Tip)}
	for i, name := range ends {
		if ends[i], err = m.Resolve(ctx, strings.TrimPrefix(name, "origin/")); ends[i] == "" {
			return nil, cmp.Or(err, fault.NotFound.Errorf("project %s has no commit %q: give a range such as %s~20 or v1.2..%[3]s", m.Name, name, target.Branch))
		}
	}
	commits, err := firstParents(ctx, m.Repo, ends[0]+".."+ends[1])
	if err != nil {
		return nil, err
	}
	a := audit{view: view, mirror: m, trees: map[string]string{}}
	for _, c := range commits {
		a.trees[c.Commit] = c.tree
	}
	for i := range commits {
		if err := a.check(ctx, &commits[i]); err != nil {
			return nil, err
		}
	}
	return commits, nil
}

type audit struct {
	view   ledger.View
	mirror mirror.Mirror
	trees  map[string]string
}

func (a audit) check(ctx context.Context, c *Checked) error {
	merged, _, err := ledger.Get[string](a.view, fanned("merges", c.Commit))
	if c.Ticket = cmp.Or(merged, c.Ticket); err != nil || c.Ticket == "" {
		c.Problem = "it came another way"
		return err
	}
	receipts, err := Receipts(a.view, c.Ticket)
	i := slices.IndexFunc(receipts, func(r Receipt) bool { return r.Project == a.mirror.Name && slices.Contains(r.Commits, c.Commit) })
	if i < 0 {
		c.Problem = fmt.Sprintf("it came another way: it names ticket %s, but is in no receipt", c.Ticket)
		return err
	}
	receipt := receipts[i]
	switch c.Reviewer = receipt.Reviewer; {
	case receipt.Amended != "":
		c.Problem = "its pull request was changed after the review, to " + git.Short(receipt.Amended)
	case receipt.Gate.Verdict != Passed:
		c.Problem = "its receipt has no gate run that passed"
	default:
		arrived := cmp.Or(receipt.Pushed, receipt.Tip())
		if a.trees[arrived] == "" {
			if a.trees[arrived], err = a.mirror.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", arrived+"^{tree}"); git.ExitCode(err) == 1 {
				err = nil
			}
		}
		switch {
		case a.trees[arrived] == receipt.Gate.Tree:
		case receipt.PullRequest != "":
			c.Problem = "its pull request was merged before the gate had passed on the moved target"
		default:
			c.Problem = "the gate in its receipt ran on another tree than the one that was pushed"
		}
	}
	return err
}
