package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// addCompletion adds cobra's completion command, with help like that of the others.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.GroupID, completion.Short, completion.Example = setUp, "Print a shell's completion script", "  gitrig completion bash"
	completion.Long = "Print a shell's completion script. `make install` has put those for bash, zsh and fish under its prefix."
	for _, shell := range completion.Commands() {
		shell.Short, shell.Long = "Print the completion script for "+shell.Name(), ""
		shell.Example = "  gitrig completion " + shell.Name() + " >" + map[string]string{
			"bash": "~/.local/share/bash-completion/completions/gitrig", "zsh": "~/.zfunc/_gitrig",
			"fish": "~/.config/fish/completions/gitrig.fish", "powershell": "gitrig.ps1",
		}[shell.Name()]
	}
}

// mostCompletions bounds the tickets that one press of Tab reads.
const mostCompletions = 1000

// completeNames has the shell offer the rig's tickets, seats and projects, wherever a usage line or a flag takes one.
func (a *app) completeNames(cmd *cobra.Command) {
	if wanted := strings.Fields(cmd.Use)[1:]; len(wanted) > 0 && cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			word := wanted[min(len(args), len(wanted)-1)]
			if len(args) >= len(wanted) && !strings.Contains(word, "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.namesFor(strings.Trim(word, "[.]"))
		}
	}
	for flag, word := range map[string]string{"as": "SEAT", "after": "ID", "not-after": "ID", "ticket": "ID", "project": "PROJECT"} {
		if cmd.LocalFlags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
				return a.namesFor(word)
			})
		}
	}
	for _, verb := range cmd.Commands() {
		a.completeNames(verb)
	}
}

// namesFor offers nothing where the rig cannot be read, as a shell has no place for an error.
func (a *app) namesFor(word string) (names []string, _ cobra.ShellCompDirective) {
	switch word {
	case "ID":
		if _, view, err := a.view(""); err == nil {
			tickets, _ := ledger.Collect(view.Tickets(ledger.Unfinished...), mostCompletions)
			for _, t := range tickets {
				names = append(names, cobra.CompletionWithDesc(t.ID, text.Line(t.Title)))
			}
		}
	case "SEAT":
		for _, seat := range a.liveOrEmpty().Seats {
			names = append(names, seat.Name)
		}
	case "PROJECT":
		names = a.liveOrEmpty().ProjectNames()
	default:
		return nil, cobra.ShellCompDirectiveDefault
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) liveOrEmpty() *rig.Rig {
	if h, err := a.home(); err == nil {
		if live, err := rig.Load(h.Live()); err == nil {
			return live
		}
	}
	return &rig.Rig{}
}
