package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
)

// Result is what a backup holds.
type Result struct {
	Remote string `json:"remote"`
	State  string `json:"state"`
	Dev    string `json:"dev"`
	// Tickets counts those with work that has not landed.
	Tickets int `json:"tickets"`
	// Remarks name what was left out.
	Remarks []string  `json:"remarks,omitempty"`
	At      time.Time `json:"at"`
}

func lastPath(h home.Rig) string { return h.Facts("backup.json") }

// Last returns the last backup that succeeded, if there has been one.
func Last(h home.Rig) (Result, bool) {
	last, err := files.ReadJSON[Result](lastPath(h))
	return last, err == nil
}

func record(h home.Rig, result Result) error { return files.WriteJSON(lastPath(h), result) }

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
		if result, err = c.send(ctx, remote); err != nil {
			return err
		}
		return record(l.Home, result)
	})
	if err != nil {
		return result, err
	}
	return result, report(l, remote, nil)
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
	result := Result{Remote: remote, State: c.state, Remarks: c.remarks, At: clock.Now()}
	all, err := list(ctx, state, remote)
	if err != nil {
		return result, err
	}
	s, err := shelfOf(remote, h.Name, all)
	if err == nil {
		err = c.checkOwnership(ctx, s)
	}
	if err != nil {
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
