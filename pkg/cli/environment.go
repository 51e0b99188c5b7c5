package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/clock"
	"gitrig/pkg/configure"
	"gitrig/pkg/confine"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// environmentCLI is what the verbs of `env` share.
type environmentCLI struct {
	*app
	owner string
}

func environmentCommands(a *app) []*cobra.Command {
	e := &environmentCLI{app: a}
	cmd := group("env", "Define the packages and hosts that confined seats get",
		"  gitrig env create Web --npm vite@5 --limited --allow-host '*.example.com'\n  gitrig env publish web\n  gitrig seats env build-claude web\n  gitrig install",
		e.createCommand(), e.listCommand(), e.showCommand(), e.editCommand(), e.publishCommand(), e.deleteCommand(), e.exportCommand(), e.runCommand())
	cmd.PersistentFlags().StringVar(&e.owner, "owner", rig.Operator, "the `user` whose environments are meant")
	return []*cobra.Command{cmd}
}

// verb completes a command that works on the owner's environments in DEV.
func (e *environmentCLI) verb(cmd *cobra.Command, run func(environments configure.Environments, args []string) error) *cobra.Command {
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		h, err := e.operatorHome(cmd)
		if err = cmp.Or(err, environment.CheckOwner(e.owner)); err != nil {
			return err
		}
		return run(configure.Environments{Home: h, Owner: e.owner, Actor: rig.Operator}, args)
	}
	return cmd
}

func (e *environmentCLI) listCommand() *cobra.Command {
	var status string
	cmd := e.withJSON(&cobra.Command{Use: "list", Short: "List the environments in DEV", Example: "  gitrig env list --status published", Args: cobra.NoArgs})
	cmd.Flags().StringVar(&status, "status", "", "list only those that are `draft` or published")
	return e.verb(cmd, func(environments configure.Environments, _ []string) error {
		all, faults, err := environments.List()
		if err == nil {
			all, err = environment.WithStatus(all, status)
		}
		if err != nil {
			return err
		}
		return cmp.Or(e.show(all, func() {
			if len(all) == 0 {
				e.progress("no environments: make one with `gitrig env create NAME`")
				return
			}
			rows := [][]string{{"SLUG", "NAME", "NETWORKING", "PACKAGES", "STATUS", "UPDATED"}}
			for _, env := range all {
				updated := "-"
				if !env.UpdatedAt.IsZero() {
					updated = text.Age(clock.Now().Sub(env.UpdatedAt)) + " ago"
				}
				rows = append(rows, []string{env.Slug, env.Name, string(env.NetworkingMode), text.Count(len(env.PipPackages)+len(env.NpmPackages), "package"), string(env.Status), updated})
			}
			e.table(rows)
		}), faults.Err())
	})
}

func (e *environmentCLI) showCommand() *cobra.Command {
	cmd := e.withJSON(&cobra.Command{Use: "show SLUG", Short: "Show an environment as DEV has it", Example: "  gitrig env show web --json", Args: cobra.ExactArgs(1)})
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		env, err := environments.Get(configure.Ref{Slug: args[0]})
		if err != nil {
			return err
		}
		return e.describe(env)
	})
}

func (e *environmentCLI) describe(env environment.Environment) error {
	return e.show(env, func() {
		projects, registries := "all", "closed"
		if !env.AvailableInAllProjects {
			projects = cmp.Or(strings.Join(env.Projects, " "), "none")
		}
		if env.AllowPackageManagers || env.NetworkingMode == environment.Unrestricted {
			registries = "open"
		}
		e.table(slices.DeleteFunc([][]string{
			{"slug", env.Slug}, {"name", env.Name}, {"description", env.Description}, {"owner", env.Owner}, {"status", string(env.Status)},
			{"pip", strings.Join(env.PipPackages, " ")}, {"npm", strings.Join(env.NpmPackages, " ")}, {"networking", string(env.NetworkingMode)},
			{"hosts", strings.Join(env.AllowedHosts, " ")}, {"local", strings.Join(env.AllowedLocal, " ")}, {"registries", registries}, {"projects", projects},
		}, func(row []string) bool { return row[1] == "" }))
	})
}

func (e *environmentCLI) publishCommand() *cobra.Command {
	cmd := e.withJSON(&cobra.Command{Use: "publish SLUG", Short: "Let seats be given an environment", Example: "  gitrig env publish web", Args: cobra.ExactArgs(1)})
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		env, err := environments.Publish(cmd.Context(), configure.Ref{Slug: args[0]})
		if err != nil {
			return err
		}
		return e.show(env, func() { e.say("%s is published: give it to a seat with `gitrig seats env SEAT %[1]s`", env.Slug) })
	})
}

func (e *environmentCLI) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete SLUG", Short: "Delete an environment that no seat refers to", Example: "  gitrig env delete web", Args: cobra.ExactArgs(1)}
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		err := environments.Delete(cmd.Context(), configure.Ref{Slug: args[0]})
		if err == nil {
			e.say("deleted %s", args[0])
		}
		return err
	})
}

func (e *environmentCLI) exportCommand() *cobra.Command {
	var format string
	cmd := e.withJSON(&cobra.Command{
		Use: "export SLUG", Short: "Print an environment as JSON, or as the body that Claude Managed Agents takes",
		Example: "  gitrig env export web --format managed", Args: cobra.ExactArgs(1),
	})
	cmd.Flags().StringVar(&format, "format", "json", "`json` or managed")
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		env, err := environments.Get(configure.Ref{Slug: args[0]})
		var form any = env
		switch {
		case format != "json" && format != "managed":
			err = fault.Invalid.Errorf("--format %q: write json or managed", format)
		case format == "managed" && err == nil:
			form, err = env.Managed()
		}
		if err != nil {
			return err
		}
		e.json = true
		return e.show(form, nil)
	})
}

func (e *environmentCLI) runCommand() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use: "run SLUG -- CMD...", Short: "Try a command in DEV's version of an environment, a draft too",
		Long: "Run a command in DEV's version of an environment, and pass on its output and exit code.\n" +
			"It can read the working directory, but not your home directory or any rig's state. Each blocked host is named.",
		Example: "  gitrig env run web -- curl -I https://example.com\n  gitrig env run web --write -- npm test", Args: cobra.MinimumNArgs(2),
	}
	cmd.Flags().BoolVar(&write, "write", false, "let the command write the working directory")
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		env, err := environments.Get(configure.Ref{Slug: args[0]})
		dev, devErr := configure.LoadDev(environments.Home)
		if err = cmp.Or(err, devErr); err != nil {
			return err
		}
		code, err := confine.Try(cmd.Context(), environments.Home, dev, env, args[1:], write, e.stderr)
		return cmp.Or[error](err, exitStatus(code))
	})
}
