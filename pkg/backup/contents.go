package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/install"
	"gitrig/pkg/ledger"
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
	if c.live, err = install.LiveCommit(ctx, l.Home); err != nil {
		return nil, err
	}
	if c.devDir, err = l.Home.Dev(); err != nil {
		return nil, err
	}
	if c.dev, _ = git.At(c.devDir).Resolve(ctx, configure.MainRef); c.dev == "" {
		c.remarks = append(c.remarks, fmt.Sprintf("DEV (%s) has no readable branch %s, so only the installed files are in the backup", c.devDir, configure.MainBranch))
	} else if err := configure.At(c.devDir).CheckCommitted(ctx); err != nil {
		c.remarks = append(c.remarks, "not in the backup: "+err.Error())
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
// builder would start: the work of its latest claim, in a clone or saved from one, else what was pushed.
func (c *contents) unlanded(ctx context.Context, m mirror.Mirror) (refs, error) {
	branches := "refs/heads/" + ticket.BranchPrefix
	listing, err := m.Run(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)", branches, mirror.SubmittedRefs, seat.UnfinishedRefs)
	if err != nil {
		return nil, err
	}
	work := parseRefs(listing, mirror.SubmittedRefs)
	for id, commit := range parseRefs(listing, branches) {
		work[id+"/"+branchName] = commit
	}
	maps.DeleteFunc(work, func(name, _ string) bool { return c.isDone(name) })
	latest := map[string]unfinished{}
	for name, commit := range parseRefs(listing, seat.UnfinishedRefs) {
		id, number, _ := strings.Cut(name, "/")
		claim, _ := strconv.Atoi(number)
		if t, err := c.view.Ticket(id); err == nil && t.State != ticket.Done && claim > max(latest[id].claim, t.SubmittedUnder) {
			latest[id] = unfinished{claim: claim, commit: commit}
		}
	}
	clones, err := c.lastBuilders(m.Name)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(clones)) {
		b := clones[id]
		if b.claim < latest[id].claim {
			continue
		}
		switch tip, workTree, err := c.inClone(ctx, m, b); {
		case err != nil:
			c.remarks = append(c.remarks, fmt.Sprintf("not in the backup: what %s has not pushed of ticket %s: %v", b.seat, id, err))
		case workTree != "":
			latest[id] = unfinished{claim: b.claim, commit: workTree}
		case tip != "":
			delete(latest, id)
			work[id+"/"+branchName] = tip
		}
	}
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		if err := c.addUnfinished(ctx, m, work, id, latest[id]); err != nil {
			return nil, err
		}
	}
	return work, nil
}

// unfinished is a commit of a builder's work tree, on top of its branch, and the claim that it is from.
type unfinished struct {
	claim  int
	commit string
}

func (c *contents) addUnfinished(ctx context.Context, m mirror.Mirror, work refs, id string, u unfinished) error {
	commit, err := c.screen(ctx, m.Repo, id, u.commit)
	if err != nil {
		return err
	}
	work[id+"/"+unfinishedPrefix+strconv.Itoa(u.claim)] = commit
	branch := id + "/" + branchName
	if work[branch] != "" {
		if overtaken, err := seat.Overtaken(ctx, m, u.commit, work[branch]); overtaken || err != nil {
			return err
		}
	}
	work[branch], err = m.Resolve(ctx, commit+"^")
	return err
}

// builder is a seat whose clone is on a claim to build a ticket.
type builder struct {
	seat   string
	claim  int
	ticket ticket.Summary
}

// lastBuilders returns, by ticket, the clone that is on its latest claim. A ticket that is shelved, handed off or
// cancelled leaves its work in that clone until the seat or the ticket is next needed.
func (c *contents) lastBuilders(project string) (map[string]builder, error) {
	last := map[string]builder{}
	seats, _ := os.ReadDir(c.ledger.Home.SeatDir("")) // missing until a clone has been made
	for _, dir := range seats {
		claim := seat.ClaimOf(c.ledger.Home, dir.Name(), project)
		if !claim.Building || claim.Number < last[claim.Ticket].claim {
			continue
		}
		t, err := c.view.Ticket(claim.Ticket)
		if fault.Is(err, fault.NotFound) {
			continue // it was filed after STATE was read
		} else if err != nil {
			return nil, err
		}
		// A builder may have gone on working since it submitted.
		mayGoOn := t.Builder == dir.Name() && claim.Number == t.SubmittedUnder && (t.State == ticket.Building || t.State == ticket.Parked)
		if t.State != ticket.Done && claim.Number > t.SubmittedUnder || mayGoOn {
			last[t.ID] = builder{dir.Name(), claim.Number, t.Summary}
		}
	}
	return last, nil
}

// inClone gives the mirror what a builder has: its whole work tree or, failing that, the tip of the branch.
func (c *contents) inClone(ctx context.Context, m mirror.Mirror, b builder) (tip, workTree string, err error) {
	clone, err := seat.RecordedClone(c.ledger.Home, c.rig, b.seat, m.Name)
	if err != nil || !clone.Exists() {
		return "", "", err
	}
	ref := unpushedRefs + refPart(b.seat)
	if workTree, err = clone.Progress(ctx, b.ticket.ID, ref); err != nil {
		c.remarks = append(c.remarks, fmt.Sprintf("not in the backup: what %s has not committed of ticket %s: %v", b.seat, b.ticket.ID, err))
	} else if workTree != "" {
		return "", workTree, nil
	}
	if tip, err = clone.Resolve(ctx, "refs/heads/"+b.ticket.Branch()); tip == "" {
		return "", "", err
	}
	if known, err := m.Resolve(ctx, tip); known != "" || err != nil {
		return known, "", err
	}
	return tip, "", clone.Keep(ctx, map[string]string{ref: tip})
}

// isDone reports whether a ref of work, ID/NAME, belongs to a ticket that is done.
func (c *contents) isDone(name string) bool {
	id, _, _ := strings.Cut(name, "/")
	t, err := c.view.Ticket(id)
	return err == nil && t.State == ticket.Done
}

func (c *contents) digest(remote string) [sha256.Size]byte {
	all := fmt.Append(nil, remote, c.state, c.dev, c.live, c.remarks)
	for _, project := range c.projects {
		all = fmt.Append(all, project.mirror.Name, project.refs) // maps print in key order
	}
	return sha256.Sum256(all)
}
