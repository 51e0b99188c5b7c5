// Package configure changes a rig's files in DEV, one commit at a time, and leaves the operator's own edits alone.
package configure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// The branch of DEV that install takes, and the only one that LIVE has.
const (
	MainBranch = "main"
	MainRef    = "refs/heads/" + MainBranch
)

// Repo is a work tree of a rig's files.
type Repo struct{ git.Repo }

// At returns the work tree in dir. git runs there with the given settings, and with none of the user's hooks or
// signing, which are meant for their own commits.
func At(dir string, settings ...string) Repo {
	settings = append(settings, "core.hooksPath=/dev/null", "core.fsmonitor=false", "maintenance.auto=false",
		"commit.gpgSign=false", "merge.verifySignatures=false", "user.name="+rig.Operator, "user.email="+email)
	return Repo{git.Repo{Dir: dir, Env: []string{"GIT_LITERAL_PATHSPECS=1", "GIT_CONFIG_PARAMETERS='" + strings.Join(settings, "' '") + "'"}}}
}

const email = "gitrig@gitrig.invalid"

// OpenDev returns a rig's DEV.
func OpenDev(h home.Rig) (Repo, error) {
	dir, err := h.Dev()
	if err == nil && !files.Exists(filepath.Join(dir, ".git")) {
		err = fmt.Errorf("DEV is no longer at %s: move it back or make it again with `git clone %s`; or, to remove the rig, %s", dir, shellquote.Join(h.Live(), dir), HowToRemove(h))
	}
	return At(dir), err
}

// HowToRemove says how to be rid of a rig.
func HowToRemove(h home.Rig) string {
	return fmt.Sprintf("run `gitrig down --rig %s` and delete %s, which holds its tickets and unlanded work", h.Name, h.Dir)
}

// LoadDev reads the table and settings as DEV's work tree has them.
func LoadDev(h home.Rig) (*rig.Rig, error) {
	dev, err := OpenDev(h)
	if err != nil {
		return nil, err
	}
	return rig.Load(dev.Dir)
}

// Init makes the repository, with none of the user's templates.
func (r Repo) Init(ctx context.Context) error {
	return r.Do(ctx, "init", "-q", "--template=", "--object-format=sha1", "--initial-branch="+MainBranch)
}

// Branch returns the branch that is checked out, or "" for a detached HEAD.
func (r Repo) Branch(ctx context.Context) (string, error) {
	return r.Run(ctx, "branch", "--show-current")
}

// GitDir returns the directory that holds the objects and refs.
func (r Repo) GitDir(ctx context.Context) (string, error) {
	return r.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

// Uncommitted lists the changed and the untracked files among paths, or in the whole work tree.
func (r Repo) Uncommitted(ctx context.Context, paths ...string) ([]string, error) {
	out, err := r.Run(ctx, append([]string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"}, paths...)...)
	var changed []string
	for _, row := range git.Fields(out) {
		changed = append(changed, row[len("XY "):])
	}
	return changed, err
}

// CheckCommitted refuses a DEV with uncommitted changes, on any branch.
func (r Repo) CheckCommitted(ctx context.Context) error {
	changed, err := r.Uncommitted(ctx)
	if err == nil && len(changed) > 0 {
		err = fault.Refused.Errorf("DEV (%s) has uncommitted changes to %s: commit or undo them", r.Dir, text.Some(changed))
	}
	return err
}

// CheckSettled refuses a DEV that is off main or has uncommitted changes.
func (r Repo) CheckSettled(ctx context.Context) error {
	branch, err := r.Branch(ctx)
	if err == nil && branch != MainBranch {
		err = fault.Refused.Errorf("DEV (%s) is on %s, and only %s is installed: merge your work into %[3]s and switch to it, or run `gitrig retool`",
			r.Dir, cmp.Or(branch, "no branch"), MainBranch)
	}
	return errors.Join(err, r.CheckCommitted(ctx))
}
