package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gitrig/pkg/git"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func ticketList(a *app) *cobra.Command {
	var ready, all bool
	var state, at string
	var limit int
	cmd := a.withJSON(&cobra.Command{
		Use:     "list",
		Short:   "List tickets, nearest to landing first, then by priority and age",
		Long:    "List tickets, nearest to landing first, then by priority and age. By default, all that are not done or cancelled.",
		Example: "  gitrig ticket list --ready --limit 10",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := checkLimit(limit); err != nil {
				return err
			}
			queues := ledger.Unfinished
			switch {
			case ready:
				queues = []ledger.Queue{ledger.Ready}
			case state != "":
				parsed, err := ticket.ParseState(state)
				if err != nil {
					return err
				}
				queues = ledger.QueuesOf(parsed)
			case all:
				queues = ledger.Every
			}
			_, view, err := a.view(at)
			if err != nil {
				return err
			}
			if a.json {
				return a.listJSON(view, queues, limit)
			}
			return a.listRows(view, queues, limit)
		},
	})
	cmd.Flags().BoolVar(&ready, "ready", false, "only open tickets whose prerequisites are done")
	cmd.Flags().StringVar(&state, "state", "", fmt.Sprintf("only tickets in this state: %v", ticket.States))
	cmd.Flags().BoolVar(&all, "all", false, "done and cancelled tickets too")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most this many")
	cmd.Flags().StringVar(&at, "at", "", atUsage)
	cmd.MarkFlagsMutuallyExclusive("ready", "state")
	return cmd
}

// listJSON passes on the index's own rows, one a line, so that a long list costs no decoding.
func (a *app) listJSON(view ledger.View, queues []ledger.Queue, limit int) error {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	before, end := "[\n  ", "[]\n"
	for row, err := range view.SummariesJSON(queues...) {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(before)
		_, _ = out.Write(row)
		before, end = ",\n  ", "\n]\n"
		if limit--; limit == 0 {
			break
		}
	}
	_, _ = out.WriteString(end)
	return out.Flush()
}

func (a *app) listRows(view ledger.View, queues []ledger.Queue, limit int) error {
	tickets, err := ledger.Collect(view.Tickets(queues...), limit)
	if err != nil {
		return err
	}
	if len(tickets) == 0 {
		a.progress("no tickets")
		return nil
	}
	rows := make([][]string, len(tickets))
	for i, t := range tickets {
		title := t.Title
		if t.State == ticket.Open && !t.Ready() {
			title += " (after " + text.Clip(strings.Join(t.Waiting, ", "), 30) + ")"
		}
		rows[i] = []string{t.ID, fmt.Sprint("P", t.Priority), string(t.State), t.Seat, title}
	}
	a.table(rows)
	return nil
}

func ticketShow(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a ticket with its notes",
		Long:    "Show a ticket with its notes. Here and everywhere, any start of an id that only one ticket has will do.",
		Example: "  gitrig ticket show k3f",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			_, _, t, err := a.ticket(args[0])
			if err != nil {
				return err
			}
			return a.show(t, func() { a.printTicket(t) })
		},
	})
}

func (a *app) printTicket(t *ticket.Ticket) {
	a.say("%s  %s", t.ID, t.Title)
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name + ":", value})
		}
	}
	add("state", string(t.State))
	add("seat", t.Seat)
	add("priority", fmt.Sprint(t.Priority))
	add("tier", string(t.Tier))
	add("project", t.Project)
	add("wave", t.Wave)
	add("filed", stamp(t.Created)+" by "+t.Author)
	add("after", strings.Join(t.After, " "))
	add("waiting for", strings.Join(t.Waiting, " "))
	add("holds up", strings.Join(t.Blocks, " "))
	add("links", strings.Join(t.Links, " "))
	add("commit", git.Short(t.Commit))
	add("closed as", t.Closing)
	if t.Approval != nil {
		add("approved", stamp(t.Approval.At)+" by "+t.Approval.By)
	}
	if t.Parking != nil {
		add("parked", t.Parking.Reason)
	}
	a.table(rows)
	if t.Body != "" {
		a.say("\n%s", strings.TrimRight(t.Body, "\n"))
	}
	for _, note := range t.Notes {
		a.say("\n%s, %s:\n%s", mail.Heading(note), stamp(note.At), strings.TrimRight(note.Text, "\n"))
	}
}
