package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/configure"
	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

// Candidate is a commit of DEV, checked out beside LIVE and ready to take its place. Each of its checks changes
// nothing, and can be called by itself.
type Candidate struct {
	Plan
	Report Report
	Dir    string // its files

	home    home.Rig
	dev     configure.Repo
	liveDir string
}

// Stage checks out a revision of DEV. The caller closes the candidate.
func Stage(ctx context.Context, h home.Rig, dev configure.Repo, revision string) (c *Candidate, err error) {
	c = &Candidate{home: h, dev: dev}
	if c.To, err = dev.Resolve(ctx, revision); err != nil {
		return nil, err
	} else if c.To == "" {
		return nil, fault.Refused.Errorf("DEV (%s) has no commit on %s: create the branch there", dev.Dir, strings.TrimPrefix(revision, "refs/heads/"))
	}
	if c.liveDir, c.From, err = liveVersion(ctx, h); err != nil {
		return nil, err
	}
	if c.Dir, err = checkOut(ctx, h, dev, c.To); err != nil {
		return nil, err
	}
	c.Report = CheckNext(ctx, h, c.Dir)
	if err := c.describe(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close removes the candidate's files, unless they have become LIVE.
func (c *Candidate) Close() { _ = os.RemoveAll(c.Dir) }

// Check makes every check but the rig's own tests, and returns all the refusals together.
func (c *Candidate) Check(ctx context.Context) error {
	return errors.Join(c.CheckLive(ctx), c.CheckFiles(), c.CheckProjects(), c.CheckTargets(ctx), c.CheckRunning())
}

// CheckLive refuses when LIVE has local changes, or a commit that the candidate lacks.
func (c *Candidate) CheckLive(ctx context.Context) error {
	if c.liveDir == "" {
		return nil
	}
	live := shellquote.Join(c.home.Live())
	changed, err := liveGit(c.liveDir).Uncommitted(ctx)
	if err == nil && len(changed) > 0 {
		err = fault.Refused.Errorf("LIVE has local changes to %s: make any that you want in DEV, and set them aside with `git -C %s stash -u`", text.Some(changed), live)
	}
	if follows, followErr := c.followsLive(ctx); followErr != nil {
		return followErr
	} else if !follows {
		err = errors.Join(err, fault.Refused.Errorf("LIVE has the commit %s, which DEV lacks, and LIVE only moves forward: bring it in with `git -C %s pull --no-rebase %s HEAD`",
			git.Short(c.From), shellquote.Join(c.dev.Dir), live))
	}
	return err
}

// followsLive needs no walk, since the candidate's repository holds its own history and no other commit.
func (c *Candidate) followsLive(ctx context.Context) (bool, error) {
	if c.From == "" {
		return false, nil
	}
	found, err := liveGit(c.Dir).Resolve(ctx, c.From)
	return found != "", err
}

// CheckFiles refuses what `gitrig check` does, a desk's change of provider included.
func (c *Candidate) CheckFiles() error {
	if faults := c.Report.Faults; len(faults) > 0 {
		return fault.Refused.Errorf("`gitrig check` finds %s in commit %s, to mend in DEV:\n%s", text.Count(len(faults), "fault"), git.Short(c.To), faults)
	}
	return nil
}

// CheckProjects refuses to remove or rename a project that has unfinished tickets, which nothing would then move.
func (c *Candidate) CheckProjects() error {
	live, _ := rig.Read(c.home.Live())
	going := slices.DeleteFunc(live.ProjectNames(), func(name string) bool { return slices.Contains(c.Report.Rig.ProjectNames(), name) })
	if len(going) == 0 || len(c.Report.Faults) > 0 {
		return nil
	}
	view, err := c.view()
	if err != nil {
		return err
	}
	var stranded []string
	for t, err := range view.Tickets(ledger.Unfinished...) {
		if err != nil {
			return err
		}
		if slices.Contains(going, t.Project) {
			stranded = append(stranded, t.ID+" in "+t.Project)
		}
	}
	if len(stranded) == 0 {
		return nil
	}
	return fault.Refused.Errorf("%s would no longer have the project of unfinished tickets (%s): keep it until they are done or cancelled, or moved with `gitrig ticket edit ID --project P`",
		rig.SettingsFile, text.Some(stranded))
}

func (c *Candidate) view() (ledger.View, error) {
	l, err := ledger.Open(c.home, nil)
	if err != nil {
		return ledger.View{}, err
	}
	return l.View()
}

// CheckRunning refuses to change the provider of a seat that is running now.
func (c *Candidate) CheckRunning() error {
	live, _ := rig.Read(c.home.Live())
	var refusals []error
	for _, change := range rig.ProviderChanges(live.Seats, c.Report.Rig.Seats) {
		if !change.Desk && change.To != "" && seat.Running(c.home, change.Seat.Name) {
			refusals = append(refusals, fault.Refused.Errorf("%s is running, and its provider would change from %s to %s: run `gitrig drain start REASON` and then `gitrig retool`, or install after `gitrig down`",
				change.Seat.Name, change.Seat.Provider, change.To))
		}
	}
	return errors.Join(refusals...)
}

// Test runs the rig's own `check` command. It gets a checkout of its own, so that it tests exactly the candidate
// and leaves nothing in DEV or LIVE.
func (c *Candidate) Test(ctx context.Context, output io.Writer) error {
	command := c.Report.Rig.Check
	if strings.TrimSpace(command) == "" {
		return nil
	}
	dir, err := checkOut(ctx, c.home, c.dev, c.To)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	_, _ = fmt.Fprintf(output, "running the rig's tests on %s: %s\n", git.Short(c.To), text.Line(command))
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	switch err := proc.Run(ctx, cmd, proc.NewMark()); {
	case ctx.Err() != nil:
		return fmt.Errorf("the rig's tests were stopped, and LIVE is as it was: %w", err)
	case err != nil:
		return fault.Refused.Errorf("the rig's tests fail on commit %s (`%s`: %w): mend them in DEV and commit", git.Short(c.To), command, err)
	}
	return nil
}

// Activate prepares the candidate's environments and mirrors, and makes it LIVE. As time has passed, it makes Check again.
func (c *Candidate) Activate(ctx context.Context, actor string, progress io.Writer) error {
	if err := c.CheckFiles(); err != nil {
		return err
	}
	if err := c.InstallPackages(ctx, progress); err != nil {
		return fault.Refused.Errorf("%w", err)
	}
	unlock, err := files.Lock(ctx, c.home.Private("install.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	switch _, installed, err := liveVersion(ctx, c.home); {
	case err != nil || installed == c.To:
		return err
	case installed != c.From:
		return fault.Refused.Errorf("LIVE moved to %s during this install: run it again", git.Short(installed))
	}
	if err := c.Check(ctx); err != nil {
		return err
	}
	if err := c.moveTargets(ctx); err != nil {
		return err
	}
	if err := c.MakeLive(); err != nil {
		return err
	}
	if err := recordInstall(c.home, actor, c.Plan); err != nil {
		return fmt.Errorf("%s is installed, but the journal could not be told: %w", git.Short(c.To), err)
	}
	return confine.ClearBlocked(c.home, c.home.Live())
}

// MakeLive moves LIVE to the candidate with no check and no record, as for a rig that is being made.
func (c *Candidate) MakeLive() error {
	if c.Report.Rig.OpenRig {
		if err := os.MkdirAll(c.home.Bin(), 0o700); err != nil {
			return err
		}
		if err := link(filepath.Base(c.home.Binary()), filepath.Join(c.home.Bin(), rig.OpenRigCommand)); err != nil {
			return err
		}
	}
	return moveLive(c.home, c.Dir)
}

// InstallPackages installs what the environments of the candidate's seats need.
func (c *Candidate) InstallPackages(ctx context.Context, progress io.Writer) error {
	for _, seat := range c.Report.Rig.Seats {
		if seat.Disabled != "" {
			continue
		}
		cell, err := confine.For(c.home, c.Report.Rig, seat)
		if err == nil {
			err = cell.InstallPackages(ctx, progress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Installed is the journal's record of an install.
const Installed journal.Kind = "rig.installed"

func recordInstall(h home.Rig, actor string, plan Plan) error {
	l, err := ledger.Open(h, nil)
	if err != nil {
		return err
	}
	return l.Update(ledger.Actor{Name: actor}, func(c *ledger.Change) error {
		c.Log(journal.Entry{
			Kind: Installed, Data: map[string]string{"from": plan.From, "to": plan.To},
			Text: fmt.Sprintf("%s, up to %s", text.Count(len(plan.Commits), "commit"), git.Short(plan.To)),
		})
		return nil
	})
}
