// Package train feeds a real rig's merge train with approved tickets, for tests and benchmarks.
package train

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// The seats in whose names tickets are built and approved.
const (
	Builder  = "build-a"
	Reviewer = "review-a"
)

// Table has those seats, never started, so that a ticket stays where the train leaves it.
const Table = `{"seats": [
  {"name": "build-a", "type": "builder", "tier": "standard", "provider": "command", "command": ["true"], "disabled": "played by the test"},
  {"name": "review-a", "type": "reviewer", "tier": "standard", "provider": "command", "command": ["true"], "disabled": "played by the test"}
]}
`

// Rig is a rig named dev in a scratch directory, with GITRIG_HOME at rigs/ beside it.
type Rig struct {
	Dir string
	Env []string
}

// Home is the rig's place.
func (r Rig) Home() home.Rig { return home.Rig{Name: "dev", Dir: filepath.Join(r.Dir, "rigs", "dev")} }

// Sh runs a script in the scratch directory, and returns its output.
func (r Rig) Sh(script string, args ...string) (string, error) {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	var said strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, r.Env, &said
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", script, err, &said)
	}
	return strings.TrimSpace(string(out)), err
}

// Change is the work of one ticket.
type Change struct {
	ticket.Draft
	// Script runs in a clone that is at the target's tip. What it leaves uncommitted becomes one last commit.
	Script string
	// Resubmits names a ticket to build again, in place of a new one.
	Resubmits string

	commit string
}

// build commits a change in the clone $1 of the repository $2, and hands it to the mirror $3.
const build = `[ -d "$1" ] || git clone -q "$2" "$1"
cd "$1"
export GIT_AUTHOR_NAME=build-a GIT_AUTHOR_EMAIL=build-a@gitrig.invalid GIT_COMMITTER_NAME=build-a GIT_COMMITTER_EMAIL=build-a@gitrig.invalid
git config commit.gpgsign false
git fetch -q origin; git checkout -qf --detach origin/main
(eval "$4") >&2
git add -A; git diff --cached --quiet || git commit -qm "$5"
git -C "$3" fetch -q --no-auto-maintenance "$PWD" HEAD
git rev-parse HEAD`

// Build makes each change's commit, and returns the changes ready to be approved.
func (r Rig) Build(changes ...Change) ([]Change, error) {
	live, err := rig.Load(r.Home().Live())
	if err != nil {
		return nil, err
	}
	for i, c := range changes {
		m, err := mirror.Of(r.Home(), live, c.Project)
		if err == nil && !m.Exists() {
			// Through the binary, which then has the scratch HOME. It makes the mirror.
			_, err = r.Sh(`gitrig landing verify --rig dev --project "$1"`, m.Name)
		}
		if err == nil {
			changes[i].commit, err = r.Sh(build, "build-"+m.Name, m.Project.Repo, m.Dir, c.Script, c.Title)
		}
		if err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// Approve takes built changes to the landing queue in one commit of STATE, and returns their tickets.
func (r Rig) Approve(changes ...Change) (ids []string, err error) {
	l, err := ledger.Open(r.Home(), nil)
	if err != nil {
		return nil, err
	}
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		for _, change := range changes {
			t, err := change.approve(c, r)
			if err != nil {
				return err
			}
			ids = append(ids, t.ID)
		}
		return nil
	})
	return ids, err
}

func (change Change) approve(c *ledger.Change, r Rig) (t *ticket.Ticket, err error) {
	if change.Resubmits != "" {
		t, err = c.Ticket(change.Resubmits)
	} else {
		t, _, err = c.File(change.Draft)
	}
	if err != nil {
		return nil, err
	}
	builder := ticket.Actor{Name: Builder, Type: rig.Builder}
	t.State, t.Seat = ticket.Building, ""
	if err := t.Take(builder); err != nil {
		return nil, err
	}
	if err := t.Submit(builder, change.commit); err != nil {
		return nil, err
	}
	c.Save(t, journal.TicketSubmitted, "")
	if err := t.Approve(ticket.Actor{Name: Reviewer, Type: rig.Reviewer, ByOperator: true}, c.Now); err != nil {
		return nil, err
	}
	c.Save(t, journal.TicketApproved, "")
	m := mirror.Mirror{}
	m.Dir, m.Env = r.Home().Mirror(t.Project), r.Env
	return t, m.Do(context.Background(), "update-ref", mirror.SubmittedRefs+t.ID+"/"+t.Commit, t.Commit)
}
