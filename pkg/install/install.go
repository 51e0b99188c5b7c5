package install

import (
	"context"
	"errors"
	"io"
	"strings"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/home"
	"gitrig/pkg/text"
)

// Run checks DEV's main and fast-forwards LIVE to it. After an error of kind Refused nothing has changed.
// The output of the rig's tests goes to progress.
func Run(ctx context.Context, h home.Rig, actor string, progress io.Writer) (Plan, error) {
	dev, err := configure.OpenDev(h)
	if err == nil {
		err = dev.CheckSettled(ctx)
	}
	if err != nil {
		return Plan{}, err
	}
	return installRevision(ctx, h, dev, configure.MainRef, actor, progress)
}

func installRevision(ctx context.Context, h home.Rig, dev configure.Repo, revision, actor string, progress io.Writer) (Plan, error) {
	c, err := Stage(ctx, h, dev, revision)
	if err != nil {
		return Plan{}, err
	}
	defer c.Close()
	if err := c.Check(ctx); err != nil || c.From == c.To {
		return c.Plan, err
	}
	if err := c.Test(ctx, progress); err != nil {
		return c.Plan, err
	}
	return c.Plan, c.Activate(ctx, actor, progress)
}

// Preview returns what Run would do, and each refusal that it would meet before the rig's tests.
func Preview(ctx context.Context, h home.Rig) (Plan, error) {
	dev, err := configure.OpenDev(h)
	if err != nil {
		return Plan{}, err
	}
	unsettled := dev.CheckSettled(ctx)
	if unsettled != nil && !fault.Is(unsettled, fault.Refused) {
		return Plan{}, unsettled
	}
	c, err := Stage(ctx, h, dev, configure.MainRef)
	if err != nil {
		return Plan{}, errors.Join(unsettled, err)
	}
	defer c.Close()
	return c.Plan, errors.Join(unsettled, c.Check(ctx))
}

// Pending returns the subject of each commit on DEV's main that LIVE lacks, oldest first.
// Unlike Preview it checks nothing, and so is quick.
func Pending(ctx context.Context, h home.Rig) ([]string, error) {
	dev, err := configure.OpenDev(h)
	if err != nil {
		return nil, err
	}
	live, err := LiveCommit(ctx, h)
	if err != nil {
		return nil, err
	}
	log, err := dev.Run(ctx, "log", "--reverse", "--format=%s", configure.MainRef, "--not", live)
	if log == "" {
		return nil, err
	}
	return strings.Split(log, "\n"), err
}

// Forgotten says in one line what DEV holds that is not installed. It returns "" if there is nothing, or no telling.
func Forgotten(ctx context.Context, h home.Rig) string {
	dev, err := configure.OpenDev(h)
	if err != nil {
		return ""
	}
	if changed, _ := dev.Uncommitted(ctx); len(changed) > 0 {
		return "DEV has edits to " + text.Some(changed) + " that are not in effect: commit them, and run `gitrig install`"
	}
	if commits, _ := Pending(ctx, h); len(commits) > 0 {
		return "DEV is ahead of LIVE by " + text.Count(len(commits), "commit") + ": run `gitrig install`"
	}
	return ""
}
