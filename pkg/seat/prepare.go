package seat

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/mail"
	"gitrig/pkg/mirror"
	"gitrig/pkg/ticket"
)

// Claim is the hand-over for which a clone was last made ready.
type Claim struct {
	Ticket   string `json:"ticket"`
	Number   int    `json:"number"`
	Building bool   `json:"building,omitempty"`
}

func (c Claim) unfinishedRef() string {
	return fmt.Sprintf("%s%s/%d", UnfinishedRefs, c.Ticket, c.Number)
}

// pushedRef is where a clone has the last push of the ticket that it made or was handed.
func (c Claim) pushedRef() string { return "refs/remotes/origin/" + ticket.BranchPrefix + c.Ticket }

func claimPath(h home.Rig, seat, project string) string {
	return h.Facts("claims", seat, project+".json")
}

func (c Clone) claimPath() string { return claimPath(c.home, c.Seat.Name, c.Mirror.Name) }

// ClaimOf returns the hand-over that a seat's clone is on, or the zero value.
func ClaimOf(h home.Rig, seat, project string) Claim {
	claim, _ := files.ReadJSON[Claim](claimPath(h, seat, project))
	return claim
}

// Claim returns the hand-over that the clone is on.
func (c Clone) Claim() Claim { return ClaimOf(c.home, c.Seat.Name, c.Mirror.Name) }

// Prepared is a clone that is ready for a ticket.
type Prepared struct {
	mail.Site
	// Saved names the mirror's refs to work that had to make way, and a damaged clone that did.
	Saved []string
	// Remade is set if the clone is a new directory, so that an agent that ran in the old one must start again.
	Remade bool
}

func (c Clone) prepare(ctx context.Context, t *ticket.Ticket, target mirror.Target, ready *Prepared) error {
	ready.Site = mail.Site{Clone: c.Dir, Target: target.Branch}
	if err := c.Do(ctx, "update-ref", "refs/remotes/origin/"+target.Branch, target.Tip); err != nil {
		return err
	}
	claim, was := Claim{Ticket: t.ID, Number: t.Claim, Building: t.State == ticket.Building}, c.Claim()
	if claim == was {
		ready.Continues = claim.Building
		return nil
	}
	w, err := Inspect(ctx, c.Repo)
	if err != nil {
		return err
	}
	saved, err := c.save(ctx, w)
	if err != nil {
		return err
	}
	ready.Saved = append(ready.Saved, saved...)
	from := start{commit: cmp.Or(t.Commit, target.Tip)}
	if claim.Building {
		if from, err = c.startOf(ctx, t, target); err != nil {
			return err
		}
		ready.Continues = from.commit != target.Tip || from.snapshot != ""
		if ready.Continues && len(t.After) > 0 {
			current, err := c.Contains(ctx, from.commit, target.Tip)
			if ready.Behind = !current; err != nil {
				return err
			}
		}
	}
	// A seat that comes back to its own unfinished work finds it untouched, staging and all.
	// So does one that has gone on working since it submitted, if no other has.
	own := from.claim == was.Number && from.commit == w.Head ||
		from.snapshot == "" && was.Number == t.SubmittedUnder && t.Commit != "" && (from.commit == t.Commit || from.commit == w.Head)
	untouched := claim.Building && was.Ticket == t.ID && was.Building && w.Branch == t.Branch() && !w.Midway && own
	if !untouched {
		// A checkout that is cut short must not pass for the last ticket's unfinished work.
		if err := os.RemoveAll(c.claimPath()); err != nil {
			return err
		}
		if err := c.switchTo(ctx, w, claim, from, &ready.Site); err != nil {
			return err
		}
	}
	// Giving up a rebase or merge has put what it had stashed into the list.
	if (w.Stashes > 0 || w.Midway) && was.Ticket != t.ID {
		if err := c.shelveStashes(ctx, was.Ticket); err != nil {
			return err
		}
	}
	if from.pushed != "" {
		if err := c.Do(ctx, "update-ref", claim.pushedRef(), from.pushed); err != nil {
			return err
		}
	}
	if err := files.WriteJSON(c.claimPath(), claim); err != nil || !claim.Building {
		return err
	}
	return c.unshelveStashes(ctx, t.ID)
}

// start is where work on a ticket goes on from.
type start struct {
	commit string
	// snapshot holds the uncommitted files that were left under claim, if any were.
	snapshot string
	claim    int
	// pushed is the ticket's branch in the mirror, if that counts.
	pushed string
}

// startOf looks for earlier work even on a first claim, as the clone may have been made anew since.
func (c Clone) startOf(ctx context.Context, t *ticket.Ticket, target mirror.Target) (start, error) {
	from := start{commit: cmp.Or(t.Commit, target.Tip)}
	if err := c.saveFormerBuilders(ctx, t); err != nil {
		return from, err
	}
	unfinished, branch := UnfinishedRefs+t.ID+"/", "refs/heads/"+t.Branch()
	out, err := c.Mirror.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(parent)", unfinished, branch)
	// A ticket that was reopened after landing starts afresh. One whose close was turned down does not.
	pushedCounts := t.Commit != "" || t.SubmittedUnder == 0 || t.Returned != ""
	var pushed string
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		claim, _ := strconv.Atoi(strings.TrimPrefix(fields[0], unfinished))
		switch {
		case fields[0] == branch && pushedCounts:
			pushed = fields[1]
		case claim > max(from.claim, t.SubmittedUnder) && len(fields) > 2:
			from = start{commit: fields[2], snapshot: fields[1], claim: claim}
		}
	}
	overtaken := pushed != ""
	if err == nil && overtaken && from.snapshot != "" {
		overtaken, err = Overtaken(ctx, c.Mirror, from.snapshot, pushed)
	}
	if overtaken {
		from = start{commit: pushed}
	}
	from.pushed = pushed
	return from, err
}

// saveFormerBuilders brings in the work that is still in the clones of seats from which the ticket was taken.
func (c Clone) saveFormerBuilders(ctx context.Context, t *ticket.Ticket) error {
	for _, name := range t.Writers {
		if claim := ClaimOf(c.home, name, c.Mirror.Name); name == c.Seat.Name || claim.Ticket != t.ID || claim.Number <= t.SubmittedUnder {
			continue
		}
		other, err := RecordedClone(c.home, c.live, name, c.Mirror.Name)
		if err == nil && other.Exists() {
			err = other.persistently(ctx, func() error {
				_, err := other.Save(ctx)
				return err
			})
		}
		// A damaged clone must not hold up the ticket. It is kept whole when its own seat next needs it.
		if err != nil && !c.damages(err) {
			return fmt.Errorf("taking over from %s: %w", name, err)
		}
	}
	return nil
}

// switchTo discards what is in the work tree, which must have been saved. Ignored files stay.
func (c Clone) switchTo(ctx context.Context, w Work, claim Claim, from start, site *mail.Site) error {
	ignored, err := c.ignoredPaths(ctx)
	if err != nil {
		return err
	}
	var steps [][]string
	for _, command := range underWay(c.Repo) {
		steps = append(steps, []string{command, "--quit"})
	}
	onto := []string{"--detach"}
	if claim.Building {
		onto = []string{"--no-track", "-B", ticket.BranchPrefix + claim.Ticket}
	}
	if !w.Clean() {
		steps = append(steps, []string{"clean", "--quiet", "--force", "-d"})
	}
	steps = append(steps, append(append([]string{"checkout", "--quiet", "--force"}, onto...), from.commit, "--"))
	if from.snapshot != "" {
		steps = append(steps, []string{"read-tree", "--reset", "-u", from.snapshot})
	}
	if left := w.Branch; strings.HasPrefix(left, ticket.BranchPrefix) && (left != ticket.BranchPrefix+claim.Ticket || !claim.Building) {
		steps = append(steps, []string{"update-ref", "-d", "refs/heads/" + left})
	}
	for _, step := range steps {
		if err := c.Do(ctx, step...); err != nil {
			return err
		}
	}
	// The index still has the unfinished work, which the next two go by.
	site.StaleSubmodules = c.updateSubmodules(ctx) != nil
	if err := c.keepIgnored(ctx, ignored); err != nil {
		return err
	}
	if from.snapshot != "" {
		err = c.Do(ctx, "reset", "--quiet")
	}
	if err != nil || w.Clean() {
		return err
	}
	return c.ignoreRepositories(ctx)
}

// submodulePatience bounds the fetch of a submodule's new commits.
const submodulePatience = 2 * time.Minute

// updateSubmodules moves the submodules that have been checked out to the commits in the index, or the seat's next
// commit would take them back. One that cannot be moved is no reason to hold up a ticket.
func (c Clone) updateSubmodules(ctx context.Context) error {
	if !files.Exists(filepath.Join(c.Dir, ".gitmodules")) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, submodulePatience)
	defer cancel()
	args := []string{"submodule", "update", "--quiet", "--checkout", "--recursive"}
	if c.Mirror.IsLocal() {
		args = append([]string{"-c", "protocol.file.allow=always"}, args...)
	}
	return c.Do(ctx, args...)
}
