package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/maintain"
	"gitrig/pkg/mirror"
	"gitrig/pkg/notice"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// Failed is the notice that stands while the tick cannot make its backup.
const Failed notice.Kind = "backup-failed"

// Result is what a backup holds.
type Result struct {
	Remote string `json:"remote"`
	State  string `json:"state"`
	Dev    string `json:"dev"`
	// Tickets counts those with work that has not landed.
	Tickets int      `json:"tickets"`
	Remarks []string `json:"remarks,omitempty"`
}

// contents is all that a backup would hold, as of one commit of STATE.
type contents struct {
	ledger           *ledger.Ledger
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

// Run backs the rig up to remote, or if that is empty to the one in its settings.
func Run(ctx context.Context, l *ledger.Ledger, remote string) (Result, error) {
	live, err := l.Live()
	if err != nil {
		return Result{}, err
	}
	if remote = cmp.Or(remote, live.Backup.Remote); remote == "" {
		return Result{}, fault.Invalid.Errorf("no remote to back up to: give a git URL or path, or set `backup: {remote: URL}` in gitrig.yaml and install")
	}
	if remote, err = locate("the remote", remote); err != nil {
		return Result{}, err
	}
	var result Result
	err = withContents(ctx, l, live, func(c *contents) (err error) {
		result, err = c.send(ctx, remote)
		return err
	})
	if err != nil {
		return result, err
	}
	if err := maintain.CheckDevCommitted(ctx, l.Home); err != nil {
		result.Remarks = append(result.Remarks, "not in the backup: "+err.Error())
	}
	return result, report(l, remote, nil)
}

// patience bounds one backup by the tick, so that a remote that hangs is reported.
const patience = 30 * time.Minute

// Keeper makes the tick's backups.
type Keeper struct {
	sent [sha256.Size]byte
}

// Run backs the rig up if anything has changed since the last time, and raises or clears the notice of failure.
func (k *Keeper) Run(ctx context.Context, l *ledger.Ledger, live *rig.Rig) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	remote := live.Backup.Remote
	err := withContents(limited, l, live, func(c *contents) error {
		digest := c.digest(remote)
		if digest == k.sent {
			return nil
		}
		_, err := c.send(limited, remote)
		if err == nil {
			k.sent = digest
		}
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, report(l, remote, err))
}

// report keeps one notice standing while backups to the configured remote fail.
func report(l *ledger.Ledger, remote string, failure error) error {
	cause := notice.Cause{Kind: Failed, Subject: l.Home.Name}
	return l.Update(ledger.System, func(c *ledger.Change) error {
		live, err := c.Live()
		switch {
		case err != nil:
		case failure != nil:
			c.Raise(notice.Notice{Cause: cause, Command: "gitrig backup", Text: fmt.Sprintf("The backup failed, and the rig keeps trying: %v", failure)})
		case live.Backup.Remote == remote || live.Backup.Remote == "":
			c.Clear(cause)
		}
		return err
	})
}

// withContents lets one backup run at a time, so that an older one cannot overwrite a newer.
func withContents(ctx context.Context, l *ledger.Ledger, live *rig.Rig, use func(*contents) error) error {
	if err := os.MkdirAll(l.Home.Private("locks"), 0o700); err != nil {
		return err
	}
	lock := flock.New(l.Home.Private("locks", "backup"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	c, err := gather(ctx, l, live)
	if err != nil {
		return err
	}
	return use(c)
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
	c := &contents{ledger: l, view: ledger.View{Reader: snapshot}, state: snapshot.Commit()}
	if c.live, err = maintain.LiveCommit(ctx, l.Home); err != nil {
		return nil, err
	}
	if c.devDir, err = l.Home.Dev(); err == nil {
		c.dev, err = git.At(c.devDir).Resolve(ctx, "refs/heads/"+maintain.MainBranch)
	}
	if c.dev == "" {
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

// unlanded returns the refs of a project's tickets that are not done.
func (c *contents) unlanded(ctx context.Context, m mirror.Mirror) (refs, error) {
	branches := "refs/heads/" + ticket.BranchPrefix
	listing, err := m.Run(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)", branches, mirror.SubmittedRefs)
	if err != nil {
		return nil, err
	}
	work := parseRefs(listing, mirror.SubmittedRefs)
	for id, commit := range parseRefs(listing, branches) {
		work[id+"/"+branchName] = commit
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
		if t.Project == m.Name && t.Builder != "" && (t.Seat == t.Builder || t.State == ticket.Parked) {
			if commit, err := c.unpushed(ctx, m, t); err != nil {
				c.remarks = append(c.remarks, fmt.Sprintf("not in the backup: what %s has not pushed of ticket %s: %v", t.Builder, t.ID, err))
			} else if commit != "" {
				work[t.ID+"/"+branchName] = commit
			}
		}
	}
	return work, nil
}

// unpushed gives the mirror the tip of a ticket's branch in its builder's clone, and returns it. git only
// fetches from the clone, which runs none of the hooks and settings that the seat could write there.
func (c *contents) unpushed(ctx context.Context, m mirror.Mirror, t ticket.Summary) (string, error) {
	clone, ref := c.ledger.Home.Clone(t.Builder, m.Name), "refs/heads/"+t.Branch()
	if !files.Exists(clone) {
		return "", nil
	}
	listing, err := m.Run(ctx, "ls-remote", "--heads", "--", clone, ref)
	commit := parseRefs(listing, ref)[""]
	if commit == "" {
		return "", err
	}
	return commit, fetch(ctx, m.Repo, clone, commit)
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

// send pushes STATE last, so that a backup that is cut short still holds all that its STATE names.
func (c *contents) send(ctx context.Context, remote string) (Result, error) {
	h, state := c.ledger.Home, c.ledger.Store.Repo()
	result := Result{Remote: remote, State: c.state, Dev: cmp.Or(c.dev, c.live), Remarks: c.remarks}
	all, err := list(ctx, state, remote)
	if err != nil {
		return result, err
	}
	s := shelfOf(remote, h.Name, all)
	if err := c.checkOwnership(ctx, s); err != nil {
		return result, err
	}
	// One project's trouble must not leave the queue with no backup.
	var failures error
	tickets, landed := map[string]bool{}, refs{}
	for _, project := range c.projects {
		prefix, wanted := workPrefix(project.mirror.Name), refs{}
		for name, commit := range project.refs {
			id, _, _ := strings.Cut(name, "/")
			wanted[prefix+name], tickets[id] = commit, true
		}
		if err := s.put(ctx, project.mirror.Repo, wanted, true); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the unlanded work of project %s is not in the backup: %w", project.mirror.Name, err))
		}
		for name := range s.has.under(prefix) {
			if c.isDone(name) {
				landed[prefix+name] = ""
			}
		}
	}
	result.Tickets = len(tickets)
	err = s.put(ctx, git.At(h.Live()), refs{liveRef: c.live}, true)
	if err == nil && c.dev != "" {
		err = s.put(ctx, git.At(c.devDir), refs{devRef: c.dev}, true)
	}
	if err == nil {
		err = s.put(ctx, state, refs{stateRef: c.state}, false)
	}
	if err == nil {
		// Tidying is optional: a remote may forbid deleting branches.
		if err := s.put(ctx, state, landed, false); err != nil {
			result.Remarks = append(result.Remarks, "the branches of landed work stay in the backup: "+err.Error())
		}
	}
	return result, errors.Join(err, failures)
}

// checkOwnership refuses to touch a backup that has changes which this rig lacks.
func (c *contents) checkOwnership(ctx context.Context, s shelf) error {
	theirs, state := s.has[stateRef], c.ledger.Store.Repo()
	if theirs == "" || theirs == c.state {
		return nil
	}
	known, err := state.Resolve(ctx, theirs)
	ours := known != ""
	if ours {
		ours, err = state.Contains(ctx, c.state, theirs)
	}
	if err == nil && !ours {
		err = fault.Refused.Errorf("%s holds a backup of another rig named %s, or of this one restored elsewhere, with changes that are not here: "+
			"back up to another remote, or delete the branch %s there if it is not wanted", s.remote, c.ledger.Home.Name, strings.TrimPrefix(s.prefix, "refs/heads/")+stateRef)
	}
	return err
}
