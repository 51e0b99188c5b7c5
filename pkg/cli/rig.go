package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/doctor"
	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/install"
	"gitrig/pkg/newrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
	"gitrig/pkg/text"
)

func rigCommands(a *app) []*cobra.Command {
	return []*cobra.Command{initCommand(a), importCommand(a), seatsCommand(a), checkCommand(a), installCommand(a), whereCommand(a), versionCommand(a)}
}

// makesRig adapts a command of the operator's that makes a rig, and that a signal makes take its steps back.
func (a *app) makesRig(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.operatorOnly(cmd); err != nil {
			return err
		}
		ctx, stop := undoable(cmd)
		defer stop()
		return run(ctx, args)
	}
}

func newRigFlags(cmd *cobra.Command, opts *newrig.Options) *cobra.Command {
	cmd.Flags().StringVar(&opts.Project.Repo, "repo", "", "the project: a git `URL`, a bare repository or your checkout")
	cmd.Flags().StringVar(&opts.Project.Gate, "gate", "", "the `command` that must pass before a change lands")
	cmd.Flags().StringVar(&opts.Project.Setup, "setup", "", "a `command` to run once in each new clone")
	cmd.Flags().StringVar(&opts.Project.Branch, "branch", "", "the `branch` to land on (default: the repository's own)")
	cmd.Flags().StringVar(&opts.Name, "name", "", "the rig's `name` (default: the directory's)")
	return cmd
}

func initCommand(a *app) *cobra.Command {
	var opts newrig.Options
	return newRigFlags(&cobra.Command{
		Use:   "init DIR --repo URL|PATH --gate CMD",
		Short: "Write, commit and install a new rig",
		Long: "Write, commit and install a new rig, with seats for the agents that are installed.\n\n" +
			"DIR becomes DEV, your clone of the rig's own files. If it already is such a clone, it is used as it is.",
		Example: "  gitrig init ~/rigs/shop --repo ~/code/shop --gate 'go test ./...'",
		Args:    cobra.ExactArgs(1),
		RunE: a.makesRig(func(ctx context.Context, args []string) error {
			opts.Dir = args[0]
			made, err := newrig.Init(ctx, opts)
			if err == nil {
				a.sayMade(ctx, made, func() { a.seatTable(made.Rig.Seats) })
			}
			return err
		}),
	}, &opts)
}

func importCommand(a *app) *cobra.Command {
	var opts newrig.Options
	return newRigFlags(&cobra.Command{
		Use:   "import RIG.YAML DIR [--repo URL|PATH --gate CMD]",
		Short: "Make a rig from an OpenRig spec",
		Long: "Make a rig from an OpenRig spec, with a seat for every member and a copy of the files that it names.\n\n" +
			"Whatever is missing or has no effect is named. A member that cannot run stays stopped, with the reason.",
		Example: "  gitrig import ~/team/rig.yaml ~/rigs/shop --repo ~/code/shop --gate 'npm test'",
		Args:    cobra.ExactArgs(2),
		RunE: a.makesRig(func(ctx context.Context, args []string) error {
			opts.Dir = args[1]
			imported, err := newrig.Import(ctx, args[0], opts)
			if err == nil {
				a.sayMade(ctx, imported.Made, func() { a.sayMembers(imported) })
			}
			return err
		}),
	}, &opts)
}

func (a *app) sayMembers(imported newrig.Imported) {
	rows := [][]string{{"SEAT", "PROVIDER", "MODEL", "TYPE", "GUESSED FROM"}}
	for _, g := range imported.Guesses {
		rows = append(rows, []string{g.Name, string(g.Provider), cmp.Or(g.Model, "-"), string(g.Type), g.From})
	}
	a.table(rows)
	a.say("\nCheck the types, as builders, reviewers and integrators are handed tickets: `gitrig seats set SEAT --type TYPE` changes one.")
	if len(imported.Variables) > 0 {
		a.say("The spec gives its seats the variables %s: check them in rig.yaml before `gitrig up`.", strings.Join(imported.Variables, ", "))
	}
	for _, g := range imported.Guesses {
		if g.Disabled == "" {
			continue
		}
		remedy := "--enable"
		if g.Provider == rig.NoProvider {
			remedy = "claude --enable"
		}
		a.say("%s stays stopped: %s. To run it after all: `gitrig seats set %[1]s %[3]s`.", g.Name, g.Disabled, remedy)
	}
}

func (a *app) sayMade(ctx context.Context, made newrig.Made, seats func()) {
	a.say("Made the rig %s, with its files in %s.", made.Home.Name, made.Dev)
	for _, name := range made.Rig.ProjectNames() {
		a.say("Project %s: %s, gated by `%s`.", name, made.Rig.Projects[name].Repo, made.Rig.Projects[name].Gate)
	}
	a.say("")
	seats()
	a.say("")
	switch len(made.Absent) {
	case 0:
	case 1:
		a.say("%s is not installed, so it has no seats. Once it is, add its desks with `gitrig seats add`, and each agent will review the other's work.", made.Absent[0])
	default:
		a.say("Neither claude nor codex is installed, so the table has both. `gitrig doctor` says how to install them.")
	}
	a.sayFindings(made.Report)
	for _, missing := range doctor.MissingPrograms(ctx, made.Rig) {
		a.say("note: %s", missing)
	}
	if found, err := home.Find(""); err != nil || found != made.Home {
		a.say("You have other rigs: choose this one with `export GITRIG_RIG=%s`, with --rig, or by standing in its directory.", made.Home.Name)
	}
	if len(made.Needs) == 0 {
		a.say("Next: `gitrig up`, then `gitrig ticket new TITLE`.")
	}
}

func (a *app) sayFindings(report install.Report) {
	// One cause is often met in many places.
	var causes []string
	places := map[string][]string{}
	for _, note := range report.Notes {
		place, cause := note.Split()
		if places[cause] == nil {
			causes = append(causes, cause)
		}
		places[cause] = append(places[cause], text.Line(place))
	}
	for _, cause := range causes {
		a.say("note: %s\n    %s", text.Line(cause), strings.Join(places[cause], "\n    "))
	}
	for _, need := range report.Needs {
		a.say("To land work, the rig still needs %s.", need)
	}
}

func checkCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "check [DIR]",
		Short:   "Report every fault in the rig's files",
		Long:    "Report every fault in the rig's files, with file and line, and exit 2 if there is one.\n\nIt checks DIR, or the rig's files that you stand in, or else DEV.",
		Example: "  gitrig check",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := undoable(cmd)
			defer stop()
			report, err := a.check(ctx, args)
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			err = a.show(report, func() {
				a.sayFindings(report)
				if len(report.Faults) == 0 {
					a.say("No faults: %s, %s.", text.Count(len(report.Rig.Seats), "seat"), text.Count(len(report.Rig.Projects), "project"))
				}
			})
			if err == nil && len(report.Faults) > 0 {
				err = fmt.Errorf("%s in %s:\n%w", text.Count(len(report.Faults), "fault"), report.Rig.Dir, report.Faults.Err())
			}
			return err
		},
	})
}

func (a *app) check(ctx context.Context, args []string) (install.Report, error) {
	h, err := a.home()
	var dev string
	if err == nil {
		dev, err = h.Dev()
	}
	dir := dev
	if len(args) == 1 {
		dir = args[0]
	} else if a.rigName == "" && files.Exists(rig.SeatsFile) && files.Exists(rig.SpecFile) && files.Exists(rig.SettingsFile) {
		dir = "."
	}
	if dir == "" {
		return install.Report{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return install.Report{}, err
	}
	if dev != "" && home.Within(dev, dir) && home.Within(dir, dev) {
		return install.CheckNext(ctx, h, dir), nil
	}
	return install.Check(ctx, dir), nil
}

func whereCommand(a *app) *cobra.Command {
	order := []string{"dev", "live", "state", "metrics", "seats", "logs"}
	return a.withJSON(&cobra.Command{
		Use:       "where [" + strings.Join(order, "|") + "]",
		Short:     "Print where the rig keeps things",
		Example:   "  cd \"$(gitrig where dev)\"",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: order,
		RunE: func(_ *cobra.Command, args []string) error {
			h, err := a.home()
			if err != nil {
				return err
			}
			dev, err := h.Dev()
			if err != nil {
				return err
			}
			places := map[string]string{"dev": dev, "live": h.Live(), "state": h.State(), "metrics": h.Metrics(), "seats": h.Seats(), "logs": h.Logs()}
			if len(args) == 0 {
				return a.show(places, func() {
					for _, name := range order {
						a.say("%-8s %s", name, places[name])
					}
				})
			}
			name := strings.ToLower(args[0])
			if !slices.Contains(order, name) {
				return fault.Invalid.Errorf("%q is not a place: use one of %s", args[0], strings.Join(order, ", "))
			}
			return a.show(map[string]string{name: places[name]}, func() { a.say("%s", places[name]) })
		},
	})
}

func versionCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "version",
		Short:   "Print gitrig's version",
		Example: "  gitrig version --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			version := "(devel)"
			if info, ok := debug.ReadBuildInfo(); ok {
				version = info.Main.Version
			}
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.show(map[string]any{"version": version, "state_format": store.Format, "go": runtime.Version(), "platform": platform}, func() {
				a.say("gitrig %s (state format %d, %s, %s)", version, store.Format, runtime.Version(), platform)
			})
		},
	})
}
