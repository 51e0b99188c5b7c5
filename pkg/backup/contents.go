package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// unpushedRefs is where the mirror holds, for each seat, the commit that was last taken from it for a backup.
const unpushedRefs = "refs/gitrig/backup/"

// contents is all that a backup would hold, as of one commit of STATE.
type contents struct {
	ledger           *ledger.Ledger
	rig              *rig.Rig
	view             ledger.View
	devDir           string
	state, dev, live string
	projects         []projectWork
	remarks          []string
}

type projectWork struct {
	mirror mirror.Mirror
	refs   refs // under the project's workPrefix
}

// gather reads STATE first: the commits that it names were in the mirror before it named them.
func gather(ctx context.Context, l *ledger.Ledger, live *rig.Rig) (*contents, error) {
	snapshot, err := l.Store.View()
	if err != nil {
		return nil, err
	}
	// A commit that a power cut took back here would leave the backup ahead of the rig.
	if err := l.Store.Sync(); err != nil {
		return nil, err
	}
	c := &contents{ledger: l, rig: live, view: ledger.View{Reader: snapshot}, state: snapshot.Commit()}
	if c.live, err = maintain.LiveCommit(ctx, l.Home); err != nil {
		return nil, err
	}
	if c.devDir, err = l.Home.Dev(); err != nil {
		return nil, err
	}
	if c.dev, _ = git.At(c.devDir).Resolve(ctx, "refs/heads/"+maintain.MainBranch); c.dev == "" {
		c.remarks = append(c.remarks, fmt.Sprintf("DEV (%s) has no readable branch %s, so only the installed files are in the backup", c.devDir, maintain.MainBranch))
	}
	for _, name := range live.ProjectNames() {
		m, err := mirror.Of(l.Home, live, name)
		if err != nil {
			return nil, err
		}
		if m.Exists() {
			work, err := c.unlanded(ctx, m)
			if err != nil {
				return nil, err
			}
			c.projects = append(c.projects, projectWork{m, work})
		}
	}
	return c, ctx.Err()
}

// unlanded returns the refs of a project's tickets that are not done. A ticket's branch is where its next
// builder would start: the holder's clone, else what a former holder left, else what was pushed.
func (c *contents) unlanded(ctx context.Context, m mirror.Mirror) (refs, error) {
	branches := "refs/heads/" + ticket.BranchPrefix
	// The top commit of unfinished work holds untracked files, which may be secret, so its parent is taken.
	listing, err := m.Run(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)%0a%(parent)%09parent/%(refname)", branches, mirror.SubmittedRefs, seat.UnfinishedRefs)
	if err != nil {
		return nil, err
	}
	work := parseRefs(listing, mirror.SubmittedRefs)
	for id, commit := range parseRefs(listing, branches) {
		work[id+"/"+branchName] = commit
	}
	latest := map[string]int{}
	for name, commit := range parseRefs(listing, "parent/"+seat.UnfinishedRefs) {
		id, number, _ := strings.Cut(name, "/")
		claim, _ := strconv.Atoi(number)
		if t, err := c.view.Ticket(id); err == nil && claim > max(latest[id], t.SubmittedUnder) {
			latest[id], work[id+"/"+branchName] = claim, commit
		}
	}
	for name := range work {
		if c.isDone(name) {
			delete(work, name)
		}
	}
	for t, err := range c.view.Tickets(ledger.Building, ledger.Parked) {
		if err != nil {
			return nil, err
		}
		if claim := seat.ClaimOf(c.ledger.Home, t.Builder, m.Name); t.Builder == "" || claim.Ticket != t.ID || !claim.Building {
			continue
		}
		if commit, err := c.unpushed(ctx, m, t); err != nil {
			c.remarks = append(c.remarks, fmt.Sprintf("not in the backup: what %s has not pushed of ticket %s: %v", t.Builder, t.ID, err))
		} else if commit != "" {
			work[t.ID+"/"+branchName] = commit
		}
	}
	return work, nil
}

// unpushed gives the mirror the tip of a ticket's branch in its builder's clone, and returns it.
func (c *contents) unpushed(ctx context.Context, m mirror.Mirror, t ticket.Summary) (string, error) {
	clone, err := seat.RecordedClone(c.ledger.Home, c.rig, t.Builder, m.Name)
	if err != nil || !clone.Exists() {
		return "", err
	}
	commit, err := clone.Resolve(ctx, "refs/heads/"+t.Branch())
	if commit == "" {
		return "", err
	}
	if known, err := m.Resolve(ctx, commit); known != "" || err != nil {
		return known, err
	}
	return commit, clone.Keep(ctx, map[string]string{unpushedRefs + refPart(t.Builder): commit})
}

// isDone reports whether a ref of work, ID/NAME, belongs to a ticket that is done.
func (c *contents) isDone(name string) bool {
	id, _, _ := strings.Cut(name, "/")
	t, err := c.view.Ticket(id)
	return err == nil && t.State == ticket.Done
}

func (c *contents) digest(remote string) [sha256.Size]byte {
	all := fmt.Append(nil, remote, c.state, c.dev, c.live)
	for _, project := range c.projects {
		all = fmt.Append(all, project.mirror.Name, project.refs) // maps print in key order
	}
	return sha256.Sum256(all)
}
