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

	"gitrig/pkg/clock"
	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/rig"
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
	if dev, _ := configure.OpenDev(l.Home); true {
		err = dev.CheckCommitted(ctx)
	}
	if err != nil {
		result.Remarks = append(result.Remarks, "not in the backup: "+err.Error())
	}
	return result, report(l, remote, nil)
}

// patience bounds one backup by the tick, so that a remote that hangs is reported.
const patience = 30 * time.Minute

// Schedule makes the tick's backups.
type Schedule struct {
	tried  time.Time
	remote string
	sent   [sha256.Size]byte
}

// Step backs the rig up if that is due and anything has changed, and raises or clears the notice of failure.
func (s *Schedule) Step(ctx context.Context, l *ledger.Ledger, live *rig.Rig) error {
	now, remote := clock.Now(), live.Backup.Remote
	if remote == s.remote && !s.tried.IsZero() && (remote == "" || now.Sub(s.tried).Abs() < live.Backup.Every) {
		return nil
	}
	if s.tried, s.remote = now, remote; remote == "" {
		return report(l, remote, nil)
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := withContents(limited, l, live, func(c *contents) error {
		digest := c.digest(remote)
		if digest == s.sent {
			return nil
		}
		_, err := c.send(limited, remote)
		if err == nil {
			s.sent = digest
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
	unlock, err := files.Lock(ctx, l.Home.Private("locks", "backup"))
	if err != nil {
		return err
	}
	defer unlock()
	c, err := gather(ctx, l, live)
	if err != nil {
		return err
	}
	return use(c)
}

// send pushes STATE last, so that a backup that is cut short still holds all that its STATE names.
func (c *contents) send(ctx context.Context, remote string) (Result, error) {
	h, state := c.ledger.Home, c.ledger.Store.Repo()
	result := Result{Remote: remote, State: c.state, Remarks: c.remarks}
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
	files, err := c.copyFiles(ctx)
	defer os.RemoveAll(files.Dir)
	if err == nil {
		result.Dev = cmp.Or(files.tips[devRef], files.tips[liveRef])
		err = s.put(ctx, files.Repo, files.tips, true)
	}
	if len(files.secrets) > 0 {
		result.Remarks = append(result.Remarks, "not in the backup, as they look secret: the values that DEV or its history gives to "+
			strings.Join(files.secrets, ", ")+". Each stands there as ${NAME}, so export it before you start a restored rig")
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
