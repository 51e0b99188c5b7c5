package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
)

// wrongUsage explains a command line that cobra refused before running cmd.
func wrongUsage(cmd *cobra.Command, args []string, err error) error {
	if !cmd.HasParent() && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return unknownCommand(cmd, args[0])
	}
	if !fault.Is(err, fault.Invalid) && cmd.ValidateArgs(cmd.Flags().Args()) != nil {
		err = wrongCount(cmd, err)
	}
	return fault.Invalid.Errorf("%w\nusage: %s (see `%s --help`)", err, cmd.UseLine(), cmd.CommandPath())
}

// wrongFlag adds the remedy to what the parser of flags says.
func wrongFlag(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	invalid, isInvalid := errors.AsType[*pflag.InvalidValueError](err)
	forms := map[string]string{"int": "a whole number", "duration": text.DurationForm}
	switch {
	case isUnknown && strings.Contains(cmd.Use, "-- "):
		return fault.Invalid.Errorf("%w: a program and its arguments follow --", err)
	case isUnknown && strings.Contains(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " "):
		return fault.Invalid.Errorf("%w: put -- before text that begins with a dash", err)
	case isInvalid && forms[invalid.GetFlag().Value.Type()] != "":
		return fault.Invalid.Errorf("--%s: found %q: write %s", invalid.GetFlag().Name, invalid.GetValue(), forms[invalid.GetFlag().Value.Type()])
	}
	return fault.Invalid.Errorf("%w", err)
}

// wrongCount finds out from the command's own rule whether it has too many arguments or too few.
func wrongCount(cmd *cobra.Command, err error) error {
	args := cmd.Flags().Args()
	for fits := len(args) - 1; fits >= max(0, cmd.ArgsLenAtDash()); fits-- {
		switch {
		case cmd.ValidateArgs(args[:fits]) != nil:
		case fits == 0:
			return fmt.Errorf("unexpected argument %q", args[0])
		default:
			return fmt.Errorf("too many arguments, from %q on: put quotes around text that has spaces", args[fits])
		}
	}
	for range len(strings.Fields(cmd.Use)) {
		if args = append(slices.Clip(args), ""); cmd.ValidateArgs(args) == nil {
			return errors.New("an argument is missing")
		}
	}
	return err
}

// unknownCommand names what the word is called here, the commands that have it as a verb, or those that are spelled like it.
func unknownCommand(root *cobra.Command, word string) error {
	var meant []string
	if name, ok := map[string]string{"start": "up", "stop": "down", "ps": "status", "ls": "ticket list"}[word]; ok {
		meant = []string{name}
	}
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() && slices.ContainsFunc(cmd.Commands(), func(verb *cobra.Command) bool { return verb.Name() == word && !verb.Hidden }) {
			meant = append(meant, cmd.Name()+" "+word)
		}
	}
	if len(meant) == 0 {
		root.SuggestionsMinimumDistance = 2
		meant = root.SuggestionsFor(word)
	}
	if len(meant) == 0 {
		return fault.Invalid.Errorf("there is no command %q: `gitrig --help` lists them", word)
	}
	return fault.Invalid.Errorf("there is no command %q: try `gitrig %s`", word, strings.Join(meant, "`, `gitrig "))
}

// addHelp adds cobra's help command, which by itself takes an unknown topic for a success.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.GroupID, help.Short, help.Long, help.Example = setUp, "Print a command's help", "", "  gitrig help ticket new"
	help.PreRunE = func(_ *cobra.Command, args []string) error {
		if _, _, err := root.Find(args); err != nil {
			return unknownCommand(root, args[0])
		}
		return nil
	}
}
