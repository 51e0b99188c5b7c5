// Package newrig makes a rig: from the default files, from an OpenRig spec, or from files and a STATE that it had before.
package newrig

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/install"
	"gitrig/pkg/rig"
)

// Made is a rig that has just been made.
type Made struct {
	Home home.Rig
	Dev  string
	install.Report
	// Absent lists the agents that are not installed, when the table was fitted to those that are.
	Absent []rig.Provider
}

// Restore makes a rig that has run before. fillDev puts its files on main in a new repository at dir, and fillState
// makes its STATE. As those files were once installed, a fault in them stops nothing and is left in the report: it
// may be no more than a server that this machine cannot reach yet. After an error none of the rig is left.
func Restore(ctx context.Context, dir, name string, fillDev func(configure.Repo) error, fillState func(home.Rig) error) (Made, error) {
	return build(ctx, dir, name, func(m *making) error {
		if err := m.newDev(ctx); err != nil {
			return err
		}
		if err := fillDev(m.dev); err != nil {
			return err
		}
		if err := m.stage(ctx); err != nil {
			return err
		}
		return fillState(m.home)
	})
}

// making is a rig on its way.
type making struct {
	home  home.Rig
	dev   configure.Repo
	first *install.Candidate
	undo  undoing
	// adopted is set for a DEV that was there before.
	adopted bool
}

// build has fill make DEV, stage it and make STATE, and then installs and registers the rig.
func build(ctx context.Context, dir, name string, fill func(*making) error) (_ Made, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return Made{}, err
	}
	m := &making{dev: configure.At(dir)}
	if m.home, err = freePlace(name, dir); err != nil {
		return Made{}, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, m.undo.run())
		}
	}()
	if err := fill(m); err != nil {
		return Made{}, err
	}
	if err := errors.Join(m.first.MakeLive(), ctx.Err()); err != nil {
		return Made{}, err
	}
	made := Made{Home: m.home, Dev: dir, Report: m.first.Report}
	if made.Rig, err = rig.Load(m.home.Live()); err != nil {
		return Made{}, err
	}
	return made, errors.Join(m.home.Register(dir), files.Sync(m.home.Dir))
}

// newDev makes an empty repository in a directory that is new or empty.
func (m *making) newDev(ctx context.Context) error {
	switch present, err := os.ReadDir(m.dev.Dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return fault.Invalid.Errorf("%w: give a new or empty directory for the rig's files", err)
	case len(present) > 0:
		return fault.Refused.Errorf("%s is not empty: give a new or empty directory for the rig's own files, apart from the project", m.dev.Dir)
	}
	if err := m.undo.claim(filepath.Join(m.dev.Dir, ".git"), 0o755); err != nil {
		return err
	}
	m.undo.add(func() error {
		written, err := os.ReadDir(m.dev.Dir)
		for _, entry := range written {
			err = errors.Join(err, os.RemoveAll(filepath.Join(m.dev.Dir, entry.Name())))
		}
		return err
	})
	return m.dev.Init(ctx)
}

// stage makes the rig's own directory, and checks out DEV's main there.
func (m *making) stage(ctx context.Context) (err error) {
	if err := m.undo.claim(m.home.Dir, 0o700); err != nil {
		return err
	}
	if m.first, err = install.Stage(ctx, m.home, m.dev, configure.MainRef); err != nil || m.adopted {
		return err
	}
	for _, p := range m.first.Report.Rig.Projects {
		if filepath.IsAbs(p.Repo) && home.Within(p.Repo, m.dev.Dir) {
			return fault.Invalid.Errorf("%s is inside the project %s, which gitrig leaves untouched: give a directory outside it, such as ~/rigs/%s", m.dev.Dir, p.Repo, projectName(p.Repo))
		}
	}
	return nil
}

// freePlace returns the place of a rig that does not exist yet.
func freePlace(name, dev string) (home.Rig, error) {
	if name = cmp.Or(name, defaultName(filepath.Base(dev), "rig")); !rig.IsName(name) {
		return home.Rig{}, fault.Invalid.Errorf("--name %q is not a rig's name: %s", name, rig.NameRule)
	}
	h, err := home.Named(name)
	switch {
	case err != nil:
		return h, err
	case h.Exists():
		other, _ := h.Dev()
		return h, fault.Refused.Errorf("there is already a rig named %s, with its files in %s: choose another name with --name, or remove that one: %s", name, other, configure.HowToRemove(h))
	case strings.HasPrefix(dev+"/", h.Dir+"/"):
		return h, fault.Invalid.Errorf("%s is where gitrig keeps this rig's state: choose another directory for its files", h.Dir)
	case strings.HasPrefix(h.Dir, dev+"/"):
		return h, fault.Invalid.Errorf("%s would hold the rig's state, %s, among its files: choose another directory", dev, h.Dir)
	case files.Exists(h.Dir):
		return h, fault.Refused.Errorf("%s exists and is not a rig, perhaps left by an init that was killed: remove it, or choose another name with --name", h.Dir)
	}
	return h, nil
}

func defaultName(base, fallback string) string {
	if rig.IsName(base) {
		return base
	}
	return rig.Slug(base, fallback)
}

// undoing takes back the steps of an init that failed, last first.
type undoing []func() error

func (u *undoing) add(step func() error) { *u = append(*u, step) }

func (u *undoing) run() (err error) {
	for _, step := range slices.Backward(*u) {
		err = errors.Join(err, step())
	}
	return err
}

// makeParents makes the directories above path. Undoing leaves one that something else has come to use.
func (u *undoing) makeParents(path string, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if files.Exists(dir) {
		return nil
	}
	if err := u.makeParents(dir, mode); err != nil {
		return err
	}
	u.add(func() error { _ = os.Remove(dir); return nil })
	return os.MkdirAll(dir, mode)
}

// claim makes a directory that must not exist, so that of two runs for one place only one goes on.
func (u *undoing) claim(dir string, mode fs.FileMode) error {
	if err := u.makeParents(dir, mode); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); err != nil {
		return err
	}
	u.add(func() error { return os.RemoveAll(dir) })
	return nil
}
