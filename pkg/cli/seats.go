package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/configure"
	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

func seatsCommand(a *app) *cobra.Command {
	return group("seats", "List and change the table of seats in DEV", "  gitrig seats list",
		seatsListCommand(a), seatsAddCommand(a), seatsSetCommand(a), seatsRemoveCommand(a), seatsApplyCommand(a), seatsEnvCommand(a))
}

func seatsListCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "list",
		Short:   "List the rows of DEV's table",
		Example: "  gitrig seats list --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := a.home()
			if err != nil {
				return err
			}
			load := configure.LoadDev
			// A seat cannot count on reading DEV, and its colleagues are those that are installed.
			if insideSeat() != "" {
				load = func(h home.Rig) (*rig.Rig, error) { return rig.Load(h.Live()) }
			}
			r, err := load(h)
			if err != nil {
				return err
			}
			return a.show(append([]rig.Seat{}, r.Seats...), func() { a.seatTable(r.Seats) })
		},
	})
}

func (a *app) seatTable(seats []rig.Seat) {
	rows := [][]string{{"SEAT", "TYPE", "TIER", "PROVIDER", "MODEL", "ENVIRONMENT"}}
	for _, s := range seats {
		row := []string{s.Name, string(s.Type), string(s.Tier), string(s.Provider), cmp.Or(s.Model, "-"), cmp.Or(s.Environment, "-"), ""}
		if s.Disabled != "" {
			row[len(row)-1] = "stays stopped: " + s.Disabled
		}
		rows = append(rows, row)
	}
	a.table(rows)
}

// changeSeats runs one change to the table as the operator, and says what became of it.
func (a *app) changeSeats(cmd *cobra.Command, change func(context.Context, home.Rig) (string, error)) error {
	h, err := a.operatorHome(cmd)
	if err != nil {
		return err
	}
	commit, err := change(cmd.Context(), h)
	if err != nil {
		return err
	}
	if commit == "" {
		a.say("Nothing to commit: the table and rig.yaml say that already.")
	} else {
		a.say("Committed %s to DEV. `gitrig install` makes it live.", git.Short(commit))
	}
	r, err := configure.LoadDev(h)
	if err != nil {
		return err
	}
	for _, desk := range configure.DeskChanges(h, r) {
		a.progress("install will refuse this: %s", desk)
	}
	return nil
}

// seatFlags are the parts of a row that add and set take.
type seatFlags struct {
	cmd                         *cobra.Command
	kind, tier, provider, model string
	variables                   []string
}

func (f *seatFlags) bind(cmd *cobra.Command) *cobra.Command {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.kind, "type", "", "planner, builder, reviewer, integrator or other")
	cmd.Flags().StringVar(&f.tier, "tier", "", "light, standard or heavy")
	cmd.Flags().StringVar(&f.provider, "provider", "", "claude, codex, command, managed or shell")
	cmd.Flags().StringVar(&f.model, "model", "", "the model; empty for the agent's default")
	cmd.Flags().StringArrayVar(&f.variables, "env", nil, "set a variable with `NAME=VALUE`, or remove it with NAME alone")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		own, _ := splitAtDash(cmd, args)
		if len(own) > 2 {
			return fault.Invalid.Errorf("%q is one argument too many: a command seat's program follows `--`", own[2])
		}
		return cobra.RangeArgs(1, 2)(cmd, own)
	}
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func chooseInto[T interface {
	~string
	rig.Choice
}](field *T, what, word string) (err error) {
	if word != "" {
		*field, err = rig.Choose[T](what, word)
	}
	return err
}

// apply sets what the arguments name, and leaves the rest of the row.
func (f *seatFlags) apply(seat *rig.Seat, args []string) error {
	own, command := splitAtDash(f.cmd, args)
	provider, was := f.provider, seat.Provider
	if len(own) == 2 {
		if provider = own[1]; f.provider != "" {
			return fault.Invalid.Errorf("the provider is given twice: leave out --provider")
		}
	}
	err := errors.Join(chooseInto(&seat.Type, "type", f.kind), chooseInto(&seat.Tier, "tier", f.tier), chooseInto(&seat.Provider, "provider", provider))
	// Neither means anything to another provider.
	if seat.Provider != was {
		seat.Model, seat.Command = "", nil
	}
	if f.cmd.Flags().Changed("model") {
		seat.Model = f.model
	}
	if len(command) > 0 {
		seat.Command = command
	}
	variables := map[string]string{}
	maps.Copy(variables, seat.Env)
	for _, variable := range f.variables {
		if name, value, set := strings.Cut(variable, "="); set {
			variables[name] = value
		} else if _, has := variables[name]; has {
			delete(variables, name)
		} else {
			err = errors.Join(err, fault.Invalid.Errorf("--env %s: the seat has no such variable to remove: set it with %[1]s=VALUE", name))
		}
	}
	seat.Env = variables
	return err
}

func seatsAddCommand(a *app) *cobra.Command {
	var flags seatFlags
	return flags.bind(&cobra.Command{
		Use:     "add NAME --type TYPE --provider PROVIDER [-- COMMAND...]",
		Short:   "Add a seat, named <pod>-<member>",
		Example: "  gitrig seats add build-claude2 --type builder --provider claude --model sonnet\n  gitrig seats add build-script --type builder --provider command -- sh /opt/tools/fix.sh",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSeats(cmd, func(ctx context.Context, h home.Rig) (string, error) {
				seat := rig.Seat{Name: args[0], Tier: rig.Standard}
				if err := flags.apply(&seat, args); err != nil {
					return "", err
				}
				return configure.AddSeat(ctx, h, rig.Operator, seat)
			})
		},
	})
}

func seatsSetCommand(a *app) *cobra.Command {
	var flags seatFlags
	var disable string
	var enable bool
	cmd := flags.bind(&cobra.Command{
		Use:     "set SEAT [PROVIDER] [-- COMMAND...]",
		Short:   "Change a seat; a desk never changes provider",
		Example: "  gitrig seats set plan-orchestrator codex\n  gitrig seats set build-claude --model opus --tier heavy",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && cmd.Flags().NFlag() == 0 {
				return fault.Invalid.Errorf("say what to change: a provider, or a flag that `gitrig seats set --help` lists")
			}
			return a.changeSeats(cmd, func(ctx context.Context, h home.Rig) (string, error) {
				return configure.SetSeat(ctx, h, rig.Operator, args[0], func(seat *rig.Seat) error {
					if enable || disable != "" {
						seat.Disabled = disable
					}
					return flags.apply(seat, args)
				})
			})
		},
	})
	cmd.Flags().StringVar(&disable, "disable", "", "keep the seat stopped, for this `reason`")
	cmd.Flags().BoolVar(&enable, "enable", false, "let a disabled seat run")
	cmd.MarkFlagsMutuallyExclusive("disable", "enable")
	return cmd
}

func seatsRemoveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "remove SEAT",
		Short:   "Remove a seat; its clones stay",
		Example: "  gitrig seats remove build-codex",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.changeSeats(cmd, func(ctx context.Context, h home.Rig) (string, error) {
				return configure.RemoveSeat(ctx, h, rig.Operator, args[0])
			})
		},
	}
}

func seatsApplyCommand(a *app) *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:     "apply [--check]",
		Short:   "Commit your edits to seats.json, with rig.yaml brought in step",
		Example: "  gitrig seats apply",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !check {
				return a.changeSeats(cmd, func(ctx context.Context, h home.Rig) (string, error) {
					return configure.ApplySeats(ctx, h, rig.Operator)
				})
			}
			h, err := a.home()
			if err != nil {
				return err
			}
			r, err := configure.LoadDev(h)
			if err == nil {
				_, err = r.Spec()
			}
			if err != nil {
				return err
			}
			if drift := r.Drift(); len(drift) > 0 {
				return fmt.Errorf("rig.yaml is out of step with seats.json:\n%s", drift)
			}
			a.say("rig.yaml is in step with seats.json.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing, and exit 1 if rig.yaml is out of step")
	return cmd
}
