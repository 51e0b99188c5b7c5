package backup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mirror"
	"gitrig/pkg/newrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/store"
	"gitrig/pkg/ticket"
)

// RigRestored is the journal's entry for a restore.
const RigRestored journal.Kind = "rig.restored"

// Request says what to restore, and where.
type Request struct {
	Remote string
	Dir    string // becomes DEV
	// Rig chooses among several backups at the remote, and Name gives the rig another name here.
	Rig, Name string
	// Repos says where projects are now, each as PROJECT=REPO, or as REPO alone for a rig with one project.
	Repos []string
}

// Restored is a rig that is back.
type Restored struct {
	newrig.Made
	// Unfinished counts the tickets that are not done or cancelled.
	Unfinished int
	Remarks    []string
}

type restoration struct {
	Restored
	shelf shelf
	dev   configure.Repo
}

// Restore makes a rig from its backup. After an error none of it is left.
func Restore(ctx context.Context, request Request) (Restored, error) {
	remote, err := locate("the remote", request.Remote)
	if err != nil {
		return Restored{}, err
	}
	r := &restoration{}
	name, err := r.choose(ctx, remote, request.Rig)
	if err != nil {
		return Restored{}, err
	}
	r.Made, err = newrig.Restore(ctx, request.Dir, cmp.Or(request.Name, name),
		func(dev configure.Repo) error { return r.checkOutInstalled(ctx, dev, request.Repos) },
		func(h home.Rig) error { return r.restoreState(ctx, h) })
	if err != nil {
		return Restored{}, err
	}
	if len(r.Faults) > 0 {
		r.Remarks = append(r.Remarks, "`gitrig check` finds faults in the rig's files on this machine, which stop the next install:\n"+r.Faults.String())
	}
	r.addUninstalled(ctx)
	return r.Restored, nil
}

// choose finds the wanted backup, or the only one, and returns its rig's name.
func (r *restoration) choose(ctx context.Context, remote, wanted string) (string, error) {
	all, err := list(ctx, git.At("/"), remote)
	if err != nil {
		return "", err
	}
	var names []string
	for ref := range all {
		// Of a newer format, only the branch that names it is known.
		if part, rest, _ := strings.Cut(ref, "/"); rest == stateRef && all[part+"/"+liveRef] != "" || strings.HasPrefix(rest, formatPrefix) && rest != formatRef() {
			names = append(names, nameOf(part))
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	switch {
	case len(names) == 0:
		return "", fault.NotFound.Errorf("%s holds no backup: give the remote that `gitrig backup` pushed to", remote)
	case wanted == "" && len(names) == 1:
		wanted = names[0]
	case !slices.Contains(names, wanted):
		return "", fault.NotFound.Errorf("%s holds backups of %s: choose one with --rig", remote, strings.Join(names, ", "))
	}
	r.shelf, err = shelfOf(remote, wanted, all)
	return wanted, err
}

// backedUpDev holds DEV's tip until it can be put on the main branch.
const backedUpDev = "refs/heads/not-installed"

// checkOutInstalled puts DEV at the commit that was LIVE, so that a restore installs nothing new.
func (r *restoration) checkOutInstalled(ctx context.Context, dev configure.Repo, repos []string) error {
	r.dev = dev
	if err := fetch(ctx, r.dev.Repo, r.shelf.remote, r.shelf.prefix+liveRef+":"+backedUpDev); err != nil {
		return err
	}
	if err := r.dev.Do(ctx, "reset", "--quiet", "--hard", backedUpDev); err != nil {
		return err
	}
	if r.shelf.has[devRef] != "" {
		if err := fetch(ctx, r.dev.Repo, r.shelf.remote, "+"+r.shelf.prefix+devRef+":"+backedUpDev); err != nil {
			return err
		}
	}
	for _, repo := range repos {
		if err := r.moveProject(repo); err != nil {
			return err
		}
	}
	if len(repos) == 0 {
		return nil
	}
	return r.dev.Do(ctx, "commit", "--quiet", "--all", "--allow-empty", "--message=Move the projects to their new places")
}

func (r *restoration) moveProject(move string) error {
	installed, err := rig.Load(r.dev.Dir)
	if err != nil {
		return err
	}
	name, repo, named := strings.Cut(move, "=")
	if !named || !rig.IsName(name) {
		name, repo = "", move
	}
	if name, _, err = installed.Project(name); err != nil {
		return fmt.Errorf("--repo takes PROJECT=REPO: %w", err)
	}
	if repo, err = locate("--repo", repo); err != nil {
		return err
	}
	settings, err := rig.ReadSaved(r.dev.Dir, rig.SettingsFile)
	if err == nil {
		settings, err = rig.MoveProject(settings, name, repo)
	}
	if err != nil {
		return err
	}
	return files.Write(filepath.Join(r.dev.Dir, rig.SettingsFile), settings, 0o644)
}

// addUninstalled gives DEV back the commits that had not been installed.
func (r *restoration) addUninstalled(ctx context.Context) {
	branch := strings.TrimPrefix(backedUpDev, "refs/heads/")
	if err := r.dev.Do(ctx, "merge", "--quiet", "--ff-only", branch); err != nil {
		r.Remarks = append(r.Remarks, fmt.Sprintf("DEV had commits that were not installed: they are on its branch %s, for you to merge", branch))
		return
	}
	_ = r.dev.Do(ctx, "update-ref", "-d", backedUpDev) // a branch left over does no harm
	if dev := r.shelf.has[devRef]; dev != "" && dev != r.shelf.has[liveRef] {
		r.Remarks = append(r.Remarks, "DEV has commits that were not installed: `gitrig install` installs them")
	}
}

func (r *restoration) restoreState(ctx context.Context, h home.Rig) error {
	if err := store.Restore(ctx, h.State(), r.shelf.remote, r.shelf.prefix+stateRef); err != nil {
		return fmt.Errorf("restoring STATE from %s: %w", r.shelf.remote, err)
	}
	l, err := ledger.Open(h, func(warning string) { r.Remarks = append(r.Remarks, warning) })
	if err != nil {
		return err
	}
	installed, err := rig.Load(r.dev.Dir)
	if err != nil {
		return err
	}
	submitted := refs{}
	for _, name := range installed.ProjectNames() {
		m, err := mirror.Of(h, installed, name)
		if err != nil {
			return err
		}
		work := r.shelf.has.under(workPrefix(name))
		if err := r.restoreWork(ctx, m, work); err != nil {
			return err
		}
		maps.Copy(submitted, work)
	}
	return l.Update(ledger.System, func(c *ledger.Change) error { return r.resume(c, submitted) })
}

// restoreWork makes a project's mirror, if it has work to hold.
func (r *restoration) restoreWork(ctx context.Context, m mirror.Mirror, work refs) error {
	if len(work) == 0 {
		return nil
	}
	if _, err := m.Fetch(ctx); err != nil {
		return fmt.Errorf("%w\nIf the project has moved, restore with --repo %s=URL", err, m.Name)
	}
	var specs []string
	for _, name := range slices.Sorted(maps.Keys(work)) {
		local := mirror.SubmittedRefs + name
		if id, isBranch := strings.CutSuffix(name, "/"+branchName); isBranch {
			local = "refs/heads/" + ticket.BranchPrefix + id
		} else if id, claim, isUnfinished := strings.Cut(name, "/"+unfinishedPrefix); isUnfinished {
			local = seat.UnfinishedRefs + id + "/" + claim
		}
		specs = append(specs, r.shelf.prefix+workPrefix(m.Name)+name+":"+local)
	}
	for some := range slices.Chunk(specs, refsPerCommand) {
		if err := fetch(ctx, m.Repo, r.shelf.remote, some...); err != nil {
			return fmt.Errorf("restoring the unlanded work of project %s: %w", m.Name, err)
		}
	}
	return nil
}

// resume readies the tickets in flight for seats that have never heard of them.
func (r *restoration) resume(c *ledger.Change, submitted refs) (err error) {
	c.Log(journal.Entry{Kind: RigRestored, Text: "from a backup of STATE at " + git.Short(r.shelf.has[stateRef])})
	if r.Unfinished, err = c.Count(ledger.Unfinished...); err != nil {
		return err
	}
	for summary, err := range c.Tickets(append(slices.Clip(ledger.Unfinished), ledger.Cancelled)...) {
		if err != nil {
			return err
		}
		held, lost := summary.HeldBy(summary.Seat), summary.Commit != "" && submitted[summary.ID+"/"+summary.Commit] == ""
		if !held && !lost {
			continue
		}
		t, err := c.Ticket(summary.ID)
		if err != nil {
			return err
		}
		if held {
			t.Claim++
			c.Touch(t)
		}
		if lost {
			if err := r.dropCommit(c, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropCommit makes a ticket do without its submitted commit, from which its next builder would otherwise start.
func (r *restoration) dropCommit(c *ledger.Change, t *ticket.Ticket) (err error) {
	why := fmt.Sprintf("commit %s was not in the backup from which the rig was restored, so the work must be submitted again", git.Short(t.Commit))
	note, parking := ticket.Note{By: c.Actor.Name, At: c.Now, Text: why}, t.Parking
	t.Commit, t.SubmittedUnder = "", 0
	if t.State == ticket.Open || t.State == ticket.Cancelled || parking != nil && parking.From == ticket.Open {
		t.Notes = append(t.Notes, note)
		c.Save(t, journal.TicketNoted, why)
		r.Remarks = append(r.Remarks, fmt.Sprintf("ticket %s: %s", t.ID, why))
		return nil
	}
	note.Cause = ticket.Rejected
	t.Return(note)
	where := "is back with its builder"
	// Only an approval is about the commit. Any other wait for the operator goes on.
	if parking != nil && parking.Kind != ticket.ForApproval {
		where, err = "stays parked, and then goes back to its builder", t.Park(parking.Kind, parking.Reason)
	}
	c.Save(t, journal.TicketReturned, why)
	r.Remarks = append(r.Remarks, fmt.Sprintf("ticket %s %s: %s", t.ID, where, why))
	return err
}
