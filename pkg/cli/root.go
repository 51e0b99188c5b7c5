// Package cli is gitrig's command line: input in, text out, and no rules of its own.
package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	if code, handled := runDirect(a, os.Args); handled {
		return code
	}
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "--version" {
		args[0] = "version"
	}
	root := rootFor(a, args)
	root.SetArgs(args)
	root.SetFlagErrorFunc(wrongFlag)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err != nil && !started {
		err = wrongUsage(cmd, args, err)
	}
	return a.exitCode(err)
}

// exitCode reports err and turns it into the process's status.
func (a *app) exitCode(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.progress("gitrig: %v", err)
	return fault.KindOf(err).ExitCode()
}

// ExitCodes ends the help of every command.
const ExitCodes = `
Exit codes:
  0 done   1 failed   2 wrong usage or invalid input   3 not yet   4 refused, with nothing changed
`

// rootFor spares the ticket commands, which run most often, the building of all the others.
func rootFor(a *app, args []string) *cobra.Command {
	if len(args) > 0 && args[0] == "ticket" {
		root := bareRoot(a)
		root.AddCommand(ticketCommand(a))
		return root
	}
	root := newRoot(a)
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		a.completeNames(root)
	}
	return root
}

func bareRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "gitrig",
		Short:         "Run a standing team of coding agents on a git repository",
		Example:       "  gitrig init ~/rigs/shop --repo ~/code/shop --gate 'go test ./...'\n  gitrig up\n  gitrig ticket new \"Add a --json flag to list\"\n  gitrig wait",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&a.rigName, "rig", "", "the rig's `name` (default: GITRIG_RIG, the rig you stand in, or the only one)")
	root.PersistentFlags().StringVar(&a.as, "as", "", "act for this `seat` (operator only)")
	// A usage template would link text/template, and with it every exported method in the program.
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		err := usage(cmd)
		cmd.Print(ExitCodes)
		return err
	})
	return root
}

func newRoot(a *app) *cobra.Command {
	root := bareRoot(a)
	for _, topic := range topics {
		root.AddGroup(&cobra.Group{ID: topic.title, Title: topic.title + ":"})
		for _, commands := range topic.commands {
			for _, cmd := range commands(a) {
				cmd.GroupID = topic.title
				root.AddCommand(cmd)
			}
		}
	}
	addCompletion(root)
	addHelp(root)
	return root
}

// group is a command that only holds others. An unknown verb is wrong usage, not a cue for help.
func group(use, short, example string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: example}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, verb := range cmd.Commands() {
			if !verb.Hidden {
				names = append(names, verb.Name())
			}
		}
		if len(args) == 0 {
			return fault.Invalid.Errorf("`%s` needs a verb: %s", cmd.CommandPath(), strings.Join(names, ", "))
		}
		return fault.Invalid.Errorf("`%s` has no verb %q: use one of %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
	}
	cmd.AddCommand(verbs...)
	return cmd
}
