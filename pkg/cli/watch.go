package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
	"gitrig/pkg/watch"
)

func watchCommands(a *app) []*cobra.Command {
	return []*cobra.Command{statusCommand(a), waitCommand(a), whyCommand(a), logCommand(a), peekCommand(a), attachCommand(a)}
}

// stamp writes a time for people, in their zone.
func stamp(t time.Time) string { return t.Local().Format(time.DateTime) }

func entryRow(e journal.Entry) []string {
	actor, seat := e.Actor, ""
	if e.ByOperator {
		actor += " (operator)"
	}
	if e.Seat != "" && e.Seat != e.Actor {
		seat = e.Seat + ": "
	}
	if e.Text == "" && seat != "" {
		seat = e.Seat
	}
	return []string{stamp(e.Time), actor, string(e.Kind), e.Ticket, seat + e.Text}
}

func (a *app) printEntries(entries []journal.Entry) {
	rows := make([][]string, len(entries))
	for i, entry := range entries {
		rows[i] = entryRow(entry)
	}
	a.table(rows)
}

// narrate prints a ticket's move as progress.
func (a *app) narrate(e journal.Entry) {
	detail := e.Seat
	if e.Kind != journal.TicketAssigned {
		detail = text.Clip(text.Line(e.Text), 100)
	}
	a.progress("%s  %s  %-10s %s", e.Time.Local().Format(time.TimeOnly), e.Ticket, e.Kind.Verb(), detail)
}

func waitCommand(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait [ID...]",
		Short: "Wait until tickets are done",
		Long: "Wait until the named tickets are done, or with none named, until every ticket is done or cancelled.\n" +
			"It exits 1 as soon as none of them can move without the operator, and 3 when time runs out.",
		Example: "  gitrig wait k3f9xq --timeout 30m",
		RunE: func(cmd *cobra.Command, ids []string) error {
			l, _, err := a.open()
			if err != nil {
				return err
			}
			return watch.Tickets(cmd.Context(), l, insideSeat(), ids, timeout, a.narrate)
		},
	}
	durationFlag(cmd, &timeout, "timeout", 0, "give up after this long, such as 60s (default: never)")
	return cmd
}

func whyCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "why ID",
		Short:   "Tell a ticket's story, and what it waits for",
		Example: "  gitrig why k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			l, view, err := a.view("")
			if err != nil {
				return err
			}
			story, err := watch.StoryOf(l, view, args[0])
			if err != nil {
				return err
			}
			return a.show(story, func() {
				a.say("%s  %s\n", story.ID, story.Title)
				a.printEntries(story.Journal)
				a.say("\nNow (%s): %s", story.State, story.Now.Text)
			})
		},
	})
}

func logCommand(a *app) *cobra.Command {
	var limit int
	var follow bool
	cmd := a.withJSON(&cobra.Command{
		Use:     "log",
		Short:   "Tell the rig's story from its journal, oldest first",
		Example: "  gitrig log --limit 20 --follow",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkLimit(limit); err != nil {
				return err
			}
			l, view, err := a.view("")
			if err != nil {
				return err
			}
			entries, err := ledger.Collect(view.LatestEntries(), limit)
			if err != nil {
				return err
			}
			slices.Reverse(entries)
			if err := a.show(entries, func() { a.printEntries(entries) }); err != nil || !follow {
				return err
			}
			seen, err := view.LastEntry()
			if err != nil {
				return err
			}
			return watch.Until(cmd.Context(), l, 0, func(view ledger.View) (bool, error) {
				entries, err := ledger.Collect(view.EntriesAfter(seen), 0)
				seen += int64(len(entries))
				a.printEntries(entries)
				return false, err
			})
		},
	})
	cmd.Flags().IntVarP(&limit, "limit", "n", 200, "the latest this many entries; 0 for all")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing entries as they are made")
	cmd.MarkFlagsMutuallyExclusive("follow", "json")
	return cmd
}
