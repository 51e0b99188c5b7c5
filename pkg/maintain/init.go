package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

// InitOptions describes a new rig.
type InitOptions struct {
	Dir  string // DEV: a directory that is new or empty, or a clone of a rig's files, which is taken as it is
	Name string // by default, the directory's
	// Project gives Repo, Gate and, if wanted, Branch and Setup. It is empty for a rig that gets none.
	Project rig.Project
	// Seats replaces the default table, which is fitted to the agents that are installed.
	Seats []rig.Seat
	// Settings is more YAML for the end of gitrig.yaml.
	Settings string
	// CreateState, if set, makes STATE in place of the empty one.
	CreateState func(dir string) error
}

// Made is a rig that has just been made.
type Made struct {
	Home home.Rig
	Dev  string
	Report
	// Absent lists the agents that are not installed, when the table was fitted to those that are.
	Absent []rig.Provider
}

// Init writes, commits and installs a new rig, with an empty STATE. After an error none of it is left.
func Init(ctx context.Context, opts InitOptions) (Made, error) {
	if files.Exists(filepath.Join(opts.Dir, rig.SeatsFile)) && files.Exists(filepath.Join(opts.Dir, ".git")) {
		return create(ctx, opts, nil)
	}
	if opts.Project.Repo == "" {
		return Made{}, fault.Invalid.Errorf("a new rig needs a project: give its repository with --repo and its test command with --gate")
	}
	var absent []rig.Provider
	made, err := create(ctx, opts, func(name string) (contents map[string]*content, err error) {
		if contents, err = template(); err != nil {
			return nil, err
		}
		seats := opts.Seats
		if seats == nil {
			absent = absentAgents()
			if seats, err = defaultTable(contents, absent); err != nil {
				return nil, err
			}
		}
		if contents[rig.SpecFile].data, err = rig.NameSpec(contents[rig.SpecFile].data, name); err != nil {
			return nil, err
		}
		return contents, setTable(contents, seats)
	})
	made.Absent = absent
	return made, err
}

// create makes a rig from the files that write returns, or with no write from those that DEV already has.
func create(ctx context.Context, opts InitOptions, write func(name string) (map[string]*content, error)) (_ Made, err error) {
	var made Made
	if made.Dev, err = filepath.Abs(opts.Dir); err != nil {
		return Made{}, err
	}
	if made.Home, err = freePlace(opts.Name, made.Dev); err != nil {
		return Made{}, err
	}
	if opts.Project, err = resolveProject(ctx, opts.Project); err != nil {
		return Made{}, err
	}
	var undo undoing
	defer func() {
		if err != nil {
			err = errors.Join(err, undo.run())
		}
	}()
	edit := newEdit(made.Dev)
	if write == nil {
		err = edit.adopt(ctx, opts, &undo)
	} else if edit.changes, err = write(made.Home.Name); err == nil {
		err = edit.begin(ctx, opts, &undo)
	}
	if err != nil {
		return Made{}, err
	}
	if err := undo.makeParents(made.Home.Dir, 0o700); err != nil {
		return Made{}, err
	}
	// Of two inits for one name, only one gets past this.
	if err := os.Mkdir(made.Home.Dir, 0o700); err != nil {
		return Made{}, err
	}
	undo.add(func() error { return os.RemoveAll(made.Home.Dir) })
	c, err := stage(ctx, made.Home, plainGit(made.Dev), mainRef)
	if err != nil {
		return Made{}, err
	}
	if err := c.Report.Faults.Err(); err != nil {
		return Made{}, fmt.Errorf("the rig's files have faults:\n%w", err)
	}
	if opts.CreateState == nil {
		opts.CreateState = createState
	}
	if err := errors.Join(opts.CreateState(made.Home.State()), c.swap(), ctx.Err()); err != nil {
		return Made{}, err
	}
	made.Report = c.Report
	if made.Rig, err = rig.Load(made.Home.Live()); err != nil {
		return Made{}, err
	}
	return made, errors.Join(made.Home.Register(made.Dev), files.Sync(made.Home.Dir))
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
		return h, fault.Refused.Errorf("there is already a rig named %s, with its files in %s: choose another name with --name", name, other)
	case strings.HasPrefix(dev+"/", h.Dir+"/"):
		return h, fault.Invalid.Errorf("%s is where gitrig keeps this rig's state: choose another directory for its files", h.Dir)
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

// begin makes DEV with its first commit.
func (e *Edit) begin(ctx context.Context, opts InitOptions, undo *undoing) error {
	settings := slices.Concat(e.changes[rig.SettingsFile].data, []byte(opts.Settings))
	if opts.Project.Repo != "" {
		var err error
		if settings, err = rig.AddProject(settings, projectName(opts.Project.Repo), opts.Project); err != nil {
			return err
		}
	}
	e.Write(rig.SettingsFile, settings)
	switch present, err := os.ReadDir(e.Dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return fault.Invalid.Errorf("%w: give a new or empty directory for the rig's files", err)
	case len(present) > 0:
		return fault.Refused.Errorf("%s is not empty: give a new or empty directory for the rig's own files, apart from the project", e.Dir)
	}
	if err := undo.makeParents(filepath.Join(e.Dir, ".git"), 0o755); err != nil {
		return err
	}
	// Of two inits for one directory, only one gets past this.
	if err := os.Mkdir(filepath.Join(e.Dir, ".git"), 0o755); err != nil {
		return err
	}
	undo.add(func() error {
		failures := []error{os.RemoveAll(filepath.Join(e.Dir, ".git"))}
		for path := range e.changes {
			top, _, _ := strings.Cut(path, "/")
			failures = append(failures, os.RemoveAll(filepath.Join(e.Dir, top)))
		}
		return errors.Join(failures...)
	})
	if err := initRepository(ctx, plainGit(e.Dir)); err != nil {
		return err
	}
	_, err := e.commit(ctx, rig.Operator, "Start the rig")
	return err
}

// adopt takes a clone of a rig's files as DEV, and gives it a project if it has none.
func (e *Edit) adopt(ctx context.Context, opts InitOptions, undo *undoing) error {
	if opts.Project.Repo == "" {
		return nil
	}
	r, err := rig.Load(e.Dir)
	if err != nil {
		return err
	}
	dev := plainGit(e.Dir)
	if branch, err := currentBranch(ctx, dev); err != nil {
		return err
	} else if len(r.Projects) > 0 || branch != MainBranch {
		return fault.Refused.Errorf("%s already holds a rig's files: leave out --repo and --gate to use its %s branch as it is, or give a new directory", e.Dir, MainBranch)
	}
	settings, err := rig.ReadSaved(e.Dir, rig.SettingsFile)
	if err == nil {
		settings, err = rig.AddProject(settings, projectName(opts.Project.Repo), opts.Project)
	}
	if err != nil {
		return err
	}
	e.Write(rig.SettingsFile, settings)
	if err := e.refuseUnlessSafe(ctx); err != nil {
		return err
	}
	commit, err := e.commit(ctx, rig.Operator, "Add the project")
	if commit != "" {
		undo.add(func() error { return dev.Do(context.WithoutCancel(ctx), "reset", "-q", "--keep", commit+"^") })
	}
	return err
}

func projectName(repo string) string {
	repo = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(repo, "/"), ".git"), "/")
	return defaultName(repo[strings.LastIndexAny(repo, "/:")+1:], "project")
}

// resolveProject makes a path absolute and proves that it is a repository. A URL is first contacted by `gitrig up`.
func resolveProject(ctx context.Context, p rig.Project) (rig.Project, error) {
	switch {
	case p.Repo == "" && p.Gate+p.Branch+p.Setup == "":
		return p, nil
	case p.Repo == "":
		return p, fault.Invalid.Errorf("--repo is missing: give the project's URL or path")
	case strings.TrimSpace(p.Gate) == "":
		return p, fault.Invalid.Errorf("--gate is missing: give the command that tests the project, such as 'go test ./...'")
	case rig.IsURL(p.Repo) && !files.Exists(p.Repo):
		if problem := rig.RepoProblem(p.Repo); problem != "" {
			return p, fault.Invalid.Errorf("--repo: %s", problem)
		}
		return p, nil
	}
	path, err := filepath.Abs(rig.ExpandHome(p.Repo))
	if err != nil {
		return p, err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return p, fault.Invalid.Errorf("--repo: there is no directory %s: give a git URL, a bare repository or a checkout", path)
	}
	if filepath.Base(path) == ".git" {
		path = filepath.Dir(path)
	}
	wanted := "HEAD"
	if p.Branch != "" {
		wanted = "refs/heads/" + p.Branch
	}
	switch tip, err := git.At(path).Resolve(ctx, wanted); {
	case git.ExitCode(err) > 0:
		return p, fault.Invalid.Errorf("--repo: %s is not the top of a git repository (%w): give a git URL, a bare repository or a checkout", path, err)
	case err != nil:
		return p, err
	case tip == "":
		return p, fault.Invalid.Errorf("--repo: %s has no commit on %s: make one, or name another branch with --branch", path, cmp.Or(p.Branch, "its default branch"))
	}
	p.Repo = path
	return p, nil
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
