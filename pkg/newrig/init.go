package newrig

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/rig"
)

// Options describes a new rig.
type Options struct {
	Dir  string // DEV: a directory that is new or empty, or a clone of a rig's files, which is taken as it is
	Name string // by default, the directory's
	// Project gives Repo, Gate and, if wanted, Branch and Setup. It is empty for a rig that gets none.
	Project rig.Project
	// Seats replaces the default table, which is fitted to the agents that are installed.
	Seats []rig.Seat
	// Settings is more YAML for the end of gitrig.yaml.
	Settings string
}

// Init writes, commits and installs a new rig, with an empty STATE. After an error none of it is left.
func Init(ctx context.Context, opts Options) (Made, error) {
	if files.Exists(filepath.Join(opts.Dir, rig.SeatsFile)) && files.Exists(filepath.Join(opts.Dir, ".git")) {
		return create(ctx, opts, func(m *making, p rig.Project) error { return m.adopt(ctx, p) })
	}
	if opts.Project.Repo == "" {
		return Made{}, fault.Invalid.Errorf("a new rig needs a project: give its repository with --repo and its test command with --gate")
	}
	var absent []rig.Provider
	made, err := create(ctx, opts, func(m *making, p rig.Project) error {
		all, err := template()
		if err != nil {
			return err
		}
		seats := opts.Seats
		if seats == nil {
			absent = absentAgents()
			if seats, err = defaultTable(all, absent); err != nil {
				return err
			}
		}
		spec, err := rig.NameSpec(all[rig.SpecFile].Data, m.home.Name)
		if err != nil {
			return err
		}
		all[rig.SpecFile] = rig.File{Data: spec}
		return m.begin(ctx, all, seats, opts.Settings, p)
	})
	made.Absent = absent
	return made, err
}

// create makes a rig with an empty STATE from the DEV that makeDev leaves, which must have no fault.
func create(ctx context.Context, opts Options, makeDev func(*making, rig.Project) error) (Made, error) {
	return build(ctx, opts.Dir, opts.Name, func(m *making) error {
		project, err := resolveProject(ctx, opts.Project)
		if err != nil {
			return err
		}
		if err := makeDev(m, project); err != nil {
			return err
		}
		if err := m.stage(ctx); err != nil {
			return err
		}
		if err := m.first.Report.Faults.Err(); err != nil {
			return fmt.Errorf("the rig's files have faults:\n%w", err)
		}
		return createState(m.home.State())
	})
}

// begin makes DEV with its first commit: the files, with the table, more settings and the project put in.
func (m *making) begin(ctx context.Context, all tree, seats []rig.Seat, more string, p rig.Project) error {
	settings, err := withProject(slices.Concat(all[rig.SettingsFile].Data, []byte(more)), p)
	if err != nil {
		return err
	}
	all[rig.SettingsFile] = rig.File{Data: settings}
	if err := setTable(all, seats); err != nil {
		return err
	}
	if err := m.newDev(ctx); err != nil {
		return err
	}
	_, err = m.dev.Commit(ctx, rig.Operator, func(e *configure.Edit) (string, error) {
		e.Add(all)
		return "Start the rig", nil
	})
	return err
}

// adopt takes a clone of a rig's files as DEV, and gives it a project if it has none.
func (m *making) adopt(ctx context.Context, p rig.Project) error {
	if m.adopted = true; p.Repo == "" {
		return nil
	}
	r, err := rig.Load(m.dev.Dir)
	if err != nil {
		return err
	}
	if branch, err := m.dev.Branch(ctx); err != nil {
		return err
	} else if len(r.Projects) > 0 || branch != configure.MainBranch {
		return fault.Refused.Errorf("%s already holds a rig's files: leave out --repo and --gate to use its %s branch as it is, or give a new directory", m.dev.Dir, configure.MainBranch)
	}
	commit, err := m.dev.Commit(ctx, rig.Operator, func(e *configure.Edit) (string, error) {
		settings, err := rig.ReadSaved(e.Dir, rig.SettingsFile)
		if err == nil {
			settings, err = withProject(settings, p)
		}
		e.Write(rig.SettingsFile, settings)
		return "Add the project", err
	})
	if commit != "" {
		m.undo.add(func() error { return m.dev.Do(context.WithoutCancel(ctx), "reset", "-q", "--keep", commit+"^") })
	}
	return err
}
