package seat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"gitrig/pkg/clock"
	"gitrig/pkg/confine"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// Clone is one seat's clone of one project. Its git commands get no more than the seat has.
type Clone struct {
	git.Repo
	Seat   rig.Seat
	Mirror mirror.Mirror
	// Deposit is set on a node, whose Mirror is only a copy.
	Deposit Deposit
	home    home.Rig
	live    *rig.Rig
	cell    *confine.Cell
}

// CloneOf returns a seat's clone of a project, which need not exist yet.
func CloneOf(h home.Rig, r *rig.Rig, s rig.Seat, project string) (Clone, error) {
	cell, err := confine.For(h, r, s)
	if err != nil {
		return Clone{}, err
	}
	return cloneIn(cell, h, r, s, project)
}

func cloneIn(cell *confine.Cell, h home.Rig, r *rig.Rig, s rig.Seat, project string) (Clone, error) {
	m, err := mirror.Of(h, r, project)
	c := Clone{Repo: git.At(h.Clone(s.Name, m.Name)), Seat: s, Mirror: m, home: h, live: r, cell: cell}
	c.Confine = cell.Wrap
	return c, err
}

// Exists reports whether the clone has been made.
func (c Clone) Exists() bool { return files.Exists(filepath.Join(c.Dir, ".git")) }

// setUpMark holds the set-up command that last succeeded in the clone.
func (c Clone) setUpMark() string { return c.home.Work("set-up", c.Seat.Name, c.Mirror.Name) }

// SetupLog holds the output of the clone's set-up.
func (c Clone) SetupLog() string { return c.home.Logs("setup", c.Seat.Name+"."+c.Mirror.Name+".log") }

// Ensure makes the clone if it is missing, and runs the project's set-up in it if that has not yet succeeded.
func (c Clone) Ensure(ctx context.Context) error {
	if !c.cell.Admits(c.Mirror.Name) {
		return fault.Refused.Errorf("environment %s of %s is not available in project %s: change it with `gitrig env edit`", c.Seat.Environment, c.Seat.Name, c.Mirror.Name)
	}
	if c.Exists() && c.isSetUp() && !c.rebooted() {
		return nil
	}
	unlock, err := files.Lock(ctx, c.home.Private("locks", "clone-"+c.Seat.Name+"-"+c.Mirror.Name))
	if err != nil {
		return err
	}
	defer unlock()
	if c.Exists() && c.rebooted() {
		if err := c.revive(ctx); err != nil {
			return err
		}
	}
	if !c.Exists() {
		if err := c.create(ctx); err != nil {
			return fmt.Errorf("cloning %s: %w", c.Mirror.Name, err)
		}
	}
	if c.isSetUp() {
		return nil
	}
	return c.setUp(ctx)
}

func (c Clone) isSetUp() bool {
	done, _ := os.ReadFile(c.setUpMark())
	return string(done) == c.Mirror.Project.Setup || c.Mirror.Project.Setup == ""
}

// ForgetSetUp makes the next Ensure run the set-up again.
func (c Clone) ForgetSetUp() error { return os.RemoveAll(c.setUpMark()) }

// ReceiveCommand is the hidden command that takes a seat's pushes for the mirror.
const ReceiveCommand = "receive-pack"

// create builds the clone aside and moves it into place, so that one that exists is whole.
func (c Clone) create(ctx context.Context) error {
	if !c.Mirror.Exists() {
		if _, err := c.Mirror.Fetch(ctx); err != nil {
			return err
		}
	}
	// A directory that has lost its .git may still hold work.
	if files.Exists(c.Dir) && os.Remove(c.Dir) != nil {
		if _, err := c.MoveAside(); err != nil {
			return err
		}
	}
	draft := c.home.Work("cloning", c.Seat.Name, c.Mirror.Name)
	for _, stale := range []string{draft, c.setUpMark(), c.claimPath()} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	args := append([]string{"clone", "--quiet", "--shared", "--template=", "--origin=origin"}, git.Synced()...)
	for _, setting := range []string{
		"user.name=" + c.Seat.Name,
		"user.email=" + c.Seat.Name + "@gitrig.invalid",
		"commit.gpgSign=false", "tag.gpgSign=false", "push.gpgSign=false", // no one is there to unlock a key; landing signs
		"core.editor=true", "push.default=current", "gc.autoDetach=false", "protocol.file.allow=user",
		"remote.origin.receivepack=" + shellquote.Join(c.home.Binary(), ReceiveCommand, c.home.Dir, c.Seat.Name),
	} {
		args = append(args, "--config", setting)
	}
	if branch := c.Mirror.Project.Branch; branch != "" {
		args = append(args, "--branch", branch)
	}
	if err := git.At(c.home.Dir).Do(ctx, append(args, "--", c.Mirror.Dir, draft)...); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.Dir), 0o700); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, c.Dir), c.markWhole())
}

// MoveAside moves the whole clone, ignored files and all, to the rig's saved work, and returns where.
func (c Clone) MoveAside() (string, error) {
	if err := os.MkdirAll(c.home.Saved(), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(c.home.Saved(), c.Seat.Name+"-")
	if err != nil {
		return "", err
	}
	place := filepath.Join(dir, c.Mirror.Name)
	return place, os.Rename(c.Dir, place)
}

func (c Clone) setUp(ctx context.Context) error {
	env, err := Environ(c.home, c.live, c.Seat)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.SetupLog()), 0o700); err != nil {
		return err
	}
	log, err := os.Create(c.SetupLog())
	if err != nil {
		return err
	}
	defer log.Close()
	if err := c.cell.Prepare(ctx, log); err != nil {
		return err
	}
	before, err := c.untracked(ctx)
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", c.Mirror.Project.Setup)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, env, log, log
	if err := c.cell.Wrap(cmd); err != nil {
		return err
	}
	limited, stop := withSetUpLimit(ctx, c.Mirror.Project.GateTimeout)
	failure := proc.Run(limited, cmd, proc.NewMark())
	stop()
	if err := c.ignoreNew(context.WithoutCancel(ctx), before); err != nil {
		return err
	}
	if failure != nil && errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("the set-up of %s was stopped (%w): `gitrig setup %s` runs it again", c.Mirror.Name, failure, c.Seat.Name)
	}
	if failure != nil {
		output, _ := os.ReadFile(c.SetupLog())
		return fmt.Errorf("the set-up of %s failed (%w): %s; see %s, and mend `setup` in gitrig.yaml",
			c.Mirror.Name, failure, text.Clip(text.Line(text.Tail(string(output), 3)), 300), c.SetupLog())
	}
	return files.Write(c.setUpMark(), []byte(c.Mirror.Project.Setup), 0o600)
}

// withSetUpLimit ends a set-up that hangs. One that works fits into a run of the gate, but many seats set up at once.
func withSetUpLimit(ctx context.Context, gateTimeout time.Duration) (context.Context, func()) {
	limit := max(time.Hour, 2*gateTimeout)
	deadline := clock.Now().Add(limit)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for clock.Now().Before(deadline) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
		cancel(fmt.Errorf("it was ended after %.0f minutes; a `gate_timeout` of over half that gives it longer", limit.Minutes()))
	}()
	return ctx, func() { cancel(nil) }
}

func (c Clone) untracked(ctx context.Context) (map[string]bool, error) {
	out, err := c.Run(ctx, "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
	paths := map[string]bool{}
	for _, path := range git.Fields(out) {
		paths[path] = true
	}
	return paths, err
}

// ignoreNew hides from git what set-up has made, so that no seat commits it and no change of ticket removes it.
func (c Clone) ignoreNew(ctx context.Context, before map[string]bool) error {
	after, err := c.untracked(ctx)
	if err != nil {
		return err
	}
	var patterns []byte
	for path := range after {
		if !before[path] {
			patterns = fmt.Appendf(patterns, "%s\n", git.Pattern(path))
		}
	}
	return c.exclude(patterns)
}

// ignoreRepositories hides from git the repositories that a seat has made inside its clone. They are
// neither saved nor removed, and must not be committed with the next ticket.
func (c Clone) ignoreRepositories(ctx context.Context) error {
	out, err := c.Run(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return err
	}
	var patterns []byte
	for _, path := range git.Fields(out) {
		if strings.HasSuffix(path, "/") {
			patterns = fmt.Appendf(patterns, "%s\n", git.Pattern(path))
		}
	}
	return c.exclude(patterns)
}

// ignoredPaths lists the files and directories that a rule of git's ignores by name.
func (c Clone) ignoredPaths(ctx context.Context) ([]string, error) {
	out, err := c.Run(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all")
	var paths []string
	for _, entry := range git.Fields(out) {
		if path, ignored := strings.CutPrefix(entry, "!! "); ignored {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// The lines between which keepIgnored has its patterns.
const leftBegin, leftEnd = "# Ignored by earlier tickets:\n", "# End of those.\n"

// keepIgnored hides from git what was ignored before a change of ticket, and has lost its rule with that ticket's
// .gitignore. It drops its earlier patterns, so that none outlasts its cause.
func (c Clone) keepIgnored(ctx context.Context, ignored []string) error {
	err := c.editExcludes(func(old string) string {
		before, rest, _ := strings.Cut(old, leftBegin)
		_, after, _ := strings.Cut(rest, leftEnd)
		return before + after
	})
	if err != nil || len(ignored) == 0 {
		return err
	}
	untracked, err := c.untracked(ctx)
	if err != nil {
		return err
	}
	// Either list may name a whole directory, and no more may be hidden than is in both.
	within := func(dir, path string) bool { return strings.HasSuffix(dir, "/") && strings.HasPrefix(path, dir) }
	var patterns []byte
	for shown := range untracked {
		for _, path := range ignored {
			if path == shown || within(shown, path) {
				patterns = fmt.Appendf(patterns, "%s\n", git.Pattern(path))
			} else if within(path, shown) {
				patterns = fmt.Appendf(patterns, "%s\n", git.Pattern(shown))
			}
		}
	}
	if patterns == nil {
		return nil
	}
	return c.exclude(fmt.Append(nil, leftBegin, string(patterns), leftEnd))
}

func (c Clone) exclude(patterns []byte) error {
	return c.editExcludes(func(old string) string { return string(patterns) + old })
}

func (c Clone) editExcludes(edit func(old string) string) error {
	// The seat can plant links in its clone, so the write must not leave it.
	root, err := os.OpenRoot(c.home.SeatDir(c.Seat.Name))
	if err != nil {
		return err
	}
	defer root.Close()
	info := filepath.Join(c.Mirror.Name, ".git", "info")
	old, _ := root.ReadFile(filepath.Join(info, "exclude"))
	edited := edit(string(old))
	if edited == string(old) {
		return nil
	}
	if err := root.MkdirAll(info, 0o755); err != nil {
		return err
	}
	return root.WriteFile(filepath.Join(info, "exclude"), []byte(edited), 0o644)
}

// RecordedClone is CloneOf for getting at a seat's work, which stays confined even if the seat or its environment is gone.
func RecordedClone(h home.Rig, r *rig.Rig, name, project string) (Clone, error) {
	row, err := r.Seat(name)
	if err != nil {
		row = Load(h, name).Row
		row.Name = name
	}
	return cloneIn(confine.ForSalvage(h, r, row), h, r, row, project)
}

// HasClones reports whether any clone has been made for the seat.
func HasClones(h home.Rig, name string) bool { return files.Exists(h.SeatDir(name)) }

// ClonesOf returns a seat's clone of each project that its environment is available in.
func ClonesOf(h home.Rig, r *rig.Rig, s rig.Seat) ([]Clone, error) {
	var clones []Clone
	for _, project := range r.ProjectNames() {
		clone, err := CloneOf(h, r, s, project)
		if err != nil {
			return nil, err
		}
		if clone.cell.Admits(project) {
			clones = append(clones, clone)
		}
	}
	if clones == nil {
		return nil, fault.Refused.Errorf("environment %s of %s is available in none of the rig's projects: change it with `gitrig env edit`", s.Environment, s.Name)
	}
	return clones, nil
}
