package install

import (
	"context"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
)

// reachPatience bounds the wait for a project's repository to name its branches.
const reachPatience = time.Minute

// CheckTargets refuses a new `repo` or `branch` that is not there, on which all of the project's work would wait.
func (c *Candidate) CheckTargets(ctx context.Context) error {
	_, err := c.newTargets(ctx)
	return err
}

// newTargets returns the mirror of each project whose `repo` or `branch` changes, with the branch that it is to have.
// A mirror that does not exist yet is left to `gitrig up`.
func (c *Candidate) newTargets(ctx context.Context) (moving []mirror.Mirror, err error) {
	if c.liveDir == "" || len(c.Report.Faults) > 0 {
		return nil, nil
	}
	live, _ := rig.Read(c.liveDir)
	for _, name := range c.Report.Rig.ProjectNames() {
		m, err := mirror.Of(c.home, c.Report.Rig, name)
		if err != nil {
			return nil, err
		}
		was, known := live.Projects[name]
		if !m.Exists() || was.Repo == m.Project.Repo && was.Branch == m.Project.Branch {
			continue
		}
		if m.Project.Branch, err = nextBranch(ctx, m, known && was.Branch == m.Project.Branch); err != nil {
			return nil, fault.Refused.Errorf("%w", err)
		}
		moving = append(moving, m)
	}
	return moving, nil
}

// nextBranch asks the repository for the target. One that has only moved keeps the rig's branch, if it has that.
func nextBranch(ctx context.Context, m mirror.Mirror, onlyMoved bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, reachPatience)
	defer cancel()
	if onlyMoved {
		if target, err := ReachPresent(ctx, m); !fault.Is(err, fault.Invalid) {
			return target.Branch, err
		}
	}
	target, err := m.Reach(ctx)
	return target.Branch, err
}

// ReachPresent is Reach for the branch that the mirror is on, which need not be the repository's default any more.
// An error of kind Invalid means that the repository lacks it.
func ReachPresent(ctx context.Context, m mirror.Mirror) (_ mirror.Target, err error) {
	if m.Exists() {
		if m.Project.Branch, err = m.Branch(ctx); err != nil {
			return mirror.Target{}, err
		}
	}
	return m.Reach(ctx)
}

// moveTargets puts the mirrors on their new targets. Submissions, reviews and new clones need one there and fetch
// nothing, so it comes before LIVE moves.
func (c *Candidate) moveTargets(ctx context.Context) error {
	moving, err := c.newTargets(ctx)
	if err != nil {
		return err
	}
	for _, m := range moving {
		if _, err := m.Fetch(ctx); err != nil {
			return fault.Refused.Errorf("%w", err)
		}
	}
	for _, m := range moving {
		// With no `branch` in the settings, it is the mirror's HEAD that names the target.
		if c.Report.Rig.Projects[m.Name].Branch == "" {
			if err := m.Do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+m.Project.Branch); err != nil {
				return err
			}
		}
	}
	return nil
}
