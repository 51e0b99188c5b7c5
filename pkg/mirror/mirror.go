// Package mirror keeps the rig's own bare copy of each project: the seats' origin, and the holder of all unlanded work.
package mirror

import (
	"context"
	"fmt"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// Mirror is one project's mirror. It never prunes an object, since clones borrow them.
type Mirror struct {
	git.Repo
	Name    string
	Project rig.Project
	home    home.Rig
}

// Of returns the mirror of a project, which need not exist yet. An empty name means the rig's only project.
func Of(h home.Rig, r *rig.Rig, project string) (Mirror, error) {
	name, settings, err := r.Project(project)
	return Mirror{Repo: git.At(h.Mirror(name)), Name: name, Project: settings, home: h}, err
}

// Exists reports whether the mirror has been made.
func (m Mirror) Exists() bool { return files.Exists(m.Dir) }

// Target is the project's target branch, as the mirror last saw it.
type Target struct {
	Branch string
	Tip    string
}

// Branch returns the name of the project's target branch.
func (m Mirror) Branch(ctx context.Context) (string, error) {
	if m.Project.Branch != "" {
		return m.Project.Branch, nil
	}
	// --short would give heads/NAME where a tag has the same name.
	ref, err := m.Run(ctx, "symbolic-ref", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Target returns the target branch without asking the real repository.
func (m Mirror) Target(ctx context.Context) (Target, error) {
	branch, err := m.Branch(ctx)
	if err != nil {
		return Target{}, err
	}
	return m.targetAt(ctx, branch)
}

func (m Mirror) targetAt(ctx context.Context, branch string) (Target, error) {
	tip, err := m.Resolve(ctx, "refs/heads/"+branch)
	if err == nil && tip == "" {
		err = fmt.Errorf("project %s: branch %s has not been fetched yet", m.Name, branch)
	}
	return Target{Branch: branch, Tip: tip}, err
}

// Fetch brings the target branch up to date from the real repository, making the mirror if need be.
func (m Mirror) Fetch(ctx context.Context) (Target, error) {
	unlock, err := files.Lock(ctx, m.home.Private("locks", "mirror-"+m.Name))
	if err != nil {
		return Target{}, err
	}
	defer unlock()
	target, err := m.update(ctx)
	if err != nil {
		return target, err
	}
	return target, m.fetchLargeFiles(ctx, target.Tip)
}

func (m Mirror) update(ctx context.Context) (Target, error) {
	if !m.Exists() {
		if err := m.create(ctx); err != nil {
			return Target{}, err
		}
		target, err := m.Target(ctx)
		if err != nil {
			return target, err
		}
		return target, m.noteTip(ctx, "", target.Tip)
	}
	branch, err := m.Branch(ctx)
	if err != nil {
		return Target{}, err
	}
	if err := m.Unlock(ctx, "refs/heads/"+branch); err != nil {
		return Target{}, err
	}
	former, err := m.formerTip(ctx, branch)
	if err != nil {
		return Target{}, err
	}
	if err := m.fetchInto(ctx, m.Repo, branch); err != nil {
		if branch = m.followRename(ctx, Target{Branch: branch, Tip: former}); branch == "" {
			return Target{}, err
		}
	}
	target, err := m.targetAt(ctx, branch)
	if err != nil {
		return target, err
	}
	return target, m.noteTip(context.WithoutCancel(ctx), former, target.Tip)
}

func (m Mirror) fetchInto(ctx context.Context, repo git.Repo, branch string) error {
	ref := "refs/heads/" + branch
	err := repo.Do(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--no-auto-maintenance", "--update-shallow", "--no-recurse-submodules", "--", m.Project.Repo, "+"+ref+":"+ref)
	if err != nil {
		return fmt.Errorf("project %s: cannot fetch branch %s; check `repo` and `branch` in gitrig.yaml: %w", m.Name, branch, err)
	}
	return nil
}

// SubmittedRefs is where the mirror keeps a ref, ID/COMMIT, to each submitted commit.
const SubmittedRefs = "refs/gitrig/submitted/"

// Pin gives a submitted commit a ref of the rig's own. It refuses a commit that would land nothing.
func (m Mirror) Pin(ctx context.Context, ticketID, commit string) error {
	if resolved, err := m.Resolve(ctx, commit); err != nil {
		return err
	} else if resolved == "" || resolved != commit {
		return fault.Invalid.Errorf("the rig does not have commit %q: push it to origin, then submit it by its full id", commit)
	}
	branch, err := m.Branch(ctx)
	if err != nil {
		return err
	}
	base, err := m.Run(ctx, "merge-base", commit, "refs/heads/"+branch)
	switch {
	case git.ExitCode(err) == 1:
		return fault.Refused.Errorf("commit %s shares no history with %s: start from origin/%[2]s", git.Short(commit), branch)
	case err != nil:
		return err
	case base == commit:
		return fault.Refused.Errorf("%s already has commit %s, so there is nothing to submit: commit your work first, or use `gitrig ticket close %s REASON`", branch, git.Short(commit), ticketID)
	}
	return m.Hold(ctx, map[string]string{SubmittedRefs + ticketID + "/" + commit: commit})
}
