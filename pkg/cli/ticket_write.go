package cli

import (
	"github.com/spf13/cobra"

	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// draftFlags are the flags that `ticket new` and `ticket edit` share.
type draftFlags struct {
	ticket.Draft
	bodyFile string
}

func (d *draftFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&d.Body, "body", "", "the request in full")
	flags.StringVar(&d.bodyFile, "body-file", "", "read the body from this `file`, or from standard input for -")
	flags.IntVar(&d.Priority, "priority", ticket.DefaultPriority, "0 (first) to 4 (last)")
	flags.StringVar((*string)(&d.Tier), "tier", "", "the lightest desk that may take it: light, standard or heavy")
	flags.StringVar(&d.Wave, "wave", "", "the wave that it belongs to")
	flags.StringVar(&d.Project, "project", "", "its project, if the rig has several")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
}

func (d *draftFlags) readBody(a *app) (err error) {
	if d.bodyFile != "" {
		d.Body, err = a.readFile("--body-file", d.bodyFile)
	}
	return err
}

func ticketNew(a *app) *cobra.Command {
	var d draftFlags
	cmd := &cobra.Command{
		Use:     "new TITLE",
		Short:   "File a ticket and print its id",
		Example: "  gitrig ticket new \"Add a --json flag to list\" --body-file request.md --after k3f9xq",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := d.readBody(a); err != nil {
				return err
			}
			d.Title = args[0]
			reply, err := a.do(cmd, ledger.File{Draft: d.Draft})
			return a.sayIfDone(err, "%s", reply.ID)
		},
	}
	d.register(cmd)
	cmd.Flags().StringSliceVar(&d.After, "after", nil, "start only once the ticket with this `id` is done (repeatable)")
	cmd.Flags().StringVar(&d.Key, "key", "", "file at most one ticket under this key, so that a script can repeat the command")
	return cmd
}

func ticketEdit(a *app) *cobra.Command {
	var d draftFlags
	cmd := &cobra.Command{
		Use:     "edit ID",
		Short:   "Change a ticket's request",
		Example: "  gitrig ticket edit k3f9xq --priority 0 --tier heavy",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := d.readBody(a); err != nil {
				return err
			}
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request {
				return ledger.Edit{
					On: on, Title: given(cmd, &d.Title, "title"), Body: given(cmd, &d.Body, "body", "body-file"), Wave: given(cmd, &d.Wave, "wave"),
					Project: given(cmd, &d.Project, "project"), Tier: given(cmd, &d.Tier, "tier"), Priority: given(cmd, &d.Priority, "priority"),
				}
			})
		},
	}
	d.register(cmd)
	cmd.Flags().StringVar(&d.Title, "title", "", "the request in a line")
	cmd.MarkFlagsOneRequired("title", "body", "body-file", "priority", "tier", "wave", "project")
	return cmd
}

// given returns value if one of the flags was used, and otherwise nil.
func given[T any](cmd *cobra.Command, value *T, flags ...string) *T {
	for _, flag := range flags {
		if cmd.Flags().Changed(flag) {
			return value
		}
	}
	return nil
}

func ticketLink(a *app) *cobra.Command {
	var link ledger.Link
	cmd := &cobra.Command{
		Use:     "link ID",
		Short:   "Change what a ticket comes after, or add a web link",
		Long:    "Change what a ticket comes after, or add a web link. A cycle is refused. A ticket that is being built\ngoes back to the queue, with its work, when it gains a prerequisite that is not done.",
		Example: "  gitrig ticket link k3f9xq --after 7mw2ca",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.doOn(cmd, args[0], func(on ledger.On) ledger.Request {
				link.On = on
				return link
			})
		},
	}
	cmd.Flags().StringSliceVar(&link.After, "after", nil, "start only once the ticket with this `id` is done (repeatable)")
	cmd.Flags().StringSliceVar(&link.NotAfter, "not-after", nil, "no longer wait for the ticket with this `id` (repeatable)")
	cmd.Flags().StringArrayVar(&link.URLs, "url", nil, "a page that bears on the ticket (repeatable)")
	cmd.MarkFlagsOneRequired("after", "not-after", "url")
	return cmd
}
