package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func ticketImportCommand(a *app) *cobra.Command {
	var project string
	cmd := a.withJSON(&cobra.Command{
		Use:   "import FILE.jsonl|-",
		Short: "File a ticket for each line of a file, or of a Beads export",
		Long: "File a ticket for each line of a file, or of a Beads export, all in one change.\n\n" +
			"A line is a JSON object with a title and, if wanted, body, priority, tier, wave, project, id and after (a list of ids).\n" +
			"Importing a line again adds nothing. If a line is bad, it is named and nothing is imported.",
		Example: "  gitrig ticket import backlog.jsonl\n  bd export | gitrig ticket import -",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := a.openAsOperator(cmd)
			if err != nil {
				return err
			}
			backlog, err := a.readBacklog(args[0])
			var result ledger.Imported
			if err == nil {
				result, err = l.Import(backlog, project)
			}
			if kind := fault.KindOf(err); kind != fault.Failed {
				return kind.Errorf("%w\nNothing was imported", err)
			} else if err != nil {
				return err
			}
			a.remark(result.Remarks...)
			return a.show(result, func() { a.sayImported(result) })
		},
	})
	cmd.Flags().StringVar(&project, "project", "", "the `project` for lines that name none")
	return cmd
}

func (a *app) readBacklog(name string) (ticket.Backlog, error) {
	saved, err := a.readUpTo(name, ticket.MaxBacklogSize)
	if err != nil {
		return ticket.Backlog{}, fault.Invalid.Errorf("%w: give a file with one JSON object on each line", err)
	}
	if name == "-" {
		name = "standard input"
	}
	return ticket.ReadBacklog(name, saved, clock.Now())
}

func (a *app) sayImported(result ledger.Imported) {
	a.say("Imported %s.", text.Count(result.Added, "ticket"))
	if result.Done > 0 {
		a.say("Already done: %d.", result.Done)
	}
	if result.Parked > 0 {
		a.say("Parked until you reopen them: %d. `gitrig ticket list --state parked` shows them.", result.Parked)
	}
	if result.Known > 0 {
		a.say("Imported before, and left as they are: %d.", result.Known)
	}
}
