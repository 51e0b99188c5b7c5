package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gitrig/pkg/configure"
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
)

func (e *environmentCLI) createCommand() *cobra.Command {
	cmd := e.withJSON(&cobra.Command{
		Use: "create NAME", Short: "Make a draft environment in DEV, and print its slug",
		Example: "  gitrig env create 'Web tools' --pip 'ruff>=0.6' --npm vite@5 --limited --allow-host api.example.com --allow-local 127.0.0.1:5432",
		Args:    cobra.ExactArgs(1),
	})
	environmentFlags(cmd)
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		p, err := environmentPatch(cmd.Flags(), environment.Environment{})
		if err != nil {
			return err
		}
		p.Name = environment.Set(args[0])
		env, err := environments.Create(cmd.Context(), p)
		if err != nil {
			return err
		}
		e.noteAbsentProjects(environments, env)
		e.progress("made a draft with %s networking: try it with `gitrig env run %s -- CMD`, then `gitrig env publish %[2]s`", env.NetworkingMode, env.Argument())
		return e.show(env, func() { e.say("%s", env.Slug) })
	})
}

func (e *environmentCLI) editCommand() *cobra.Command {
	cmd := e.withJSON(&cobra.Command{
		Use: "edit SLUG", Short: "Change an environment in DEV",
		Long:    "Change an environment in DEV. A list's flag adds to it, and --remove takes an entry out. What no flag names stays as it is.",
		Example: "  gitrig env edit web --allow-host docs.example.com --remove old.example.com\n  gitrig env edit web --description ''",
		Args:    cobra.ExactArgs(1),
	})
	environmentFlags(cmd)
	cmd.Flags().String("name", "", "a new `name`; the slug stays")
	cmd.Flags().StringArray("remove", nil, "take this `entry` out of whichever list has it; a package's name is enough")
	return e.verb(cmd, func(environments configure.Environments, args []string) error {
		env, err := environments.Revise(cmd.Context(), configure.Ref{Slug: args[0]}, func(env environment.Environment) (environment.Patch, error) {
			return environmentPatch(cmd.Flags(), env)
		})
		if err != nil {
			return err
		}
		e.noteAbsentProjects(environments, env)
		e.progress("seats get DEV's version with the next `gitrig install`")
		return e.describe(env)
	})
}

// noteAbsentProjects catches a slip in a project's name. It is no error, as the project may be added later.
func (e *environmentCLI) noteAbsentProjects(environments configure.Environments, env environment.Environment) {
	dev, err := configure.LoadDev(environments.Home)
	for _, name := range env.Projects {
		if err == nil && !slices.Contains(dev.ProjectNames(), name) {
			e.progress("gitrig.yaml has no project %s yet", name)
		}
	}
}

func environmentFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("slug", "", "its short `name` (default: made from its name)")
	flags.String("description", "", "what it is for; empty `text` clears it")
	flags.StringArray("pip", nil, "a Python package `spec`, such as 'ruff>=0.6'")
	flags.StringArray("npm", nil, "an npm package `spec`, such as vite@5")
	flags.Bool("limited", false, "allow only the listed hosts, the registries and the seat's model")
	flags.Bool("unrestricted", false, "allow every public host, as a new environment does")
	flags.StringArray("allow-host", nil, "a `host` to allow: example.com, *.example.com or example.com:8443")
	flags.StringArray("allow-local", nil, "a private or loopback `ADDR:PORT` to allow")
	flags.Bool("package-managers", false, "allow your pip and npm registries, as a new environment does")
	flags.Bool("no-package-managers", false, "allow them only if they are listed")
	flags.StringArray("project", nil, "a `project` that may use it; then no other may")
	flags.Bool("all-projects", false, "let every project use it, as a new environment does")
	cmd.MarkFlagsMutuallyExclusive("limited", "unrestricted")
	cmd.MarkFlagsMutuallyExclusive("package-managers", "no-package-managers")
	cmd.MarkFlagsMutuallyExclusive("project", "all-projects")
}

// environmentPatch turns the flags that were given into a change to env.
func environmentPatch(flags *pflag.FlagSet, env environment.Environment) (environment.Patch, error) {
	// GetStringArray would pass the values through CSV.
	list := func(name string) []string {
		if flag := flags.Lookup(name); flag != nil {
			return flag.Value.(pflag.SliceValue).GetSlice()
		}
		return nil
	}
	word := func(name string) environment.Field[string] {
		value, _ := flags.GetString(name)
		if !flags.Changed(name) {
			return environment.Field[string]{}
		}
		return environment.Set(value)
	}
	toggle := func(on, off string) environment.Field[bool] {
		for name, meaning := range map[string]bool{on: true, off: false} {
			if value, err := flags.GetBool(name); err == nil && flags.Changed(name) {
				return environment.Set(value == meaning)
			}
		}
		return environment.Field[bool]{}
	}
	env, err := env.Without(list("remove")...)
	p := environment.Patch{
		Name: word("name"), Slug: word("slug"), Description: word("description"),
		PipPackages:            environment.Set(environment.WithSpecs(env.PipPackages, list("pip"))),
		NpmPackages:            environment.Set(environment.WithSpecs(env.NpmPackages, list("npm"))),
		AllowedHosts:           environment.Set(slices.Concat(env.AllowedHosts, list("allow-host"))),
		AllowedLocal:           environment.Set(slices.Concat(env.AllowedLocal, list("allow-local"))),
		Projects:               environment.Set(slices.Concat(env.Projects, list("project"))),
		AllowPackageManagers:   toggle("package-managers", "no-package-managers"),
		AvailableInAllProjects: toggle("all-projects", ""),
	}
	if flags.Changed("project") {
		p.AvailableInAllProjects = environment.Set(false)
	}
	mode := env.NetworkingMode
	if limited := toggle("limited", "unrestricted"); limited.Given {
		mode = map[bool]environment.Mode{true: environment.Limited, false: environment.Unrestricted}[*limited.Value]
		p.NetworkingMode = environment.Set(mode)
	}
	// The hosts would be dropped, and someone who typed them believes that the others are closed.
	if flags.Changed("allow-host") && mode != environment.Limited {
		_, invalid := environment.Hosts("allowedHosts", list("allow-host"))
		err = cmp.Or(err, invalid, fault.Invalid.Errorf("--allow-host needs --limited: an unrestricted environment reaches every public host, and stores none"))
	}
	return p, err
}
