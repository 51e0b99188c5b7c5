package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/openrig"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

func (o *openRigApp) queue() *cobra.Command {
	cmd := otherVerbs(&cobra.Command{Use: "queue", Short: "Pass work between seats; each item is a ticket"})
	cmd.AddCommand(o.queueCreate(), o.queueList(), o.queueShow(), o.queueClaim(), o.queueUnclaim(), o.queueUpdate(),
		o.queueBlock(), o.queueResolve(), o.queueHandoff("handoff", false), o.queueHandoff("handoff-and-complete", true))
	return cmd
}

// actedBy gives a command the flag by which OpenRig's callers say who they are.
func (o *openRigApp) actedBy(flag string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&o.claimed, flag, "", "the `seat` that acts; inside a seat, only itself")
	return cmd
}

func (o *openRigApp) item(id string) (ledger.View, openrig.Item, error) {
	view, err := o.ledger.View()
	if err != nil {
		return view, openrig.Item{}, err
	}
	item, err := view.Item(id)
	return view, item, err
}

// printJSON shows a result as JSON with or without --json, as OpenRig's queue does.
func (o *openRigApp) printJSON(result any) error {
	o.json = true
	return o.show(result, nil)
}

func (o *openRigApp) printItem(id string) error {
	_, item, err := o.item(id)
	if err != nil {
		return err
	}
	return o.printJSON(o.Addressed(item))
}

// itemFlags are what a new item is given.
type itemFlags struct {
	openrig.Item
	bodyFile, gate string
	quiet          bool
}

func (f *itemFlags) bind(cmd *cobra.Command, destination string) *cobra.Command {
	flags := cmd.Flags()
	flags.StringVar(&f.Destination, destination, "", "the `seat` that is to do it")
	flags.StringVar(&f.Body, "body", "", "what to do, or - for standard input")
	flags.StringVar(&f.bodyFile, "body-file", "", "read the body from this `file`")
	flags.StringVar((*string)(&f.Summary), "summary", "", "one line, which is the ticket's title")
	flags.StringVar((*string)(&f.Evidence), "evidence-ref", "", "where the evidence is")
	flags.StringVar(&f.Priority, "priority", "", "routine, urgent or critical")
	flags.StringVar((*string)(&f.Tier), "tier", "", "kept on the item")
	flags.StringSliceVar(&f.Tags, "tags", nil, "kept on the item")
	flags.StringVar(&f.gate, "gate", "", "add the tag gate:`ROLE`")
	flags.BoolVar(&f.quiet, "no-nudge", false, "tell no one: the item waits until it is claimed")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
	_ = cmd.MarkFlagRequired(destination)
	return cmd
}

func (o *openRigApp) draft(f itemFlags) (item openrig.Item, err error) {
	if item = f.Item; f.gate != "" {
		item.Tags = append(item.Tags, "gate:"+f.gate)
	}
	if item.Destination, err = o.Resolve(f.Destination); err != nil {
		return item, err
	}
	if f.bodyFile != "" {
		item.Body, err = o.readFile("--body-file", f.bodyFile)
	} else {
		item.Body, err = o.readText(f.Body)
	}
	return item, err
}

func (o *openRigApp) queueCreate() *cobra.Command {
	var flags itemFlags
	cmd := o.verb("create --destination SEAT --body TEXT", "Give a seat an item", cobra.NoArgs, func(cmd *cobra.Command, _ []string) error {
		item, err := o.draft(flags)
		if err != nil {
			return err
		}
		reply, err := o.ledger.Do(cmd.Context(), o.caller, ledger.CreateItem{Item: item, Quiet: flags.quiet})
		if err != nil {
			return err
		}
		return o.printItem(reply.ID)
	})
	cmd.Flags().StringVar(&flags.ID, "id", "", "your own `id`, which makes the command safe to repeat")
	cmd.Flags().StringVar((*string)(&flags.TargetRepo), "target-repo", "", "the `project`, in a rig with several")
	cmd.Flags().StringVar((*string)(&flags.ExpiresAt), "expires-at", "", "kept on the item")
	return o.actedBy("source", flags.bind(cmd, "destination"))
}

func (o *openRigApp) queueShow() *cobra.Command {
	return accept(o.verb("show ID", "Show an item, by its own id or its ticket's", cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
		return o.printItem(args[0])
	}), "full")
}

func (o *openRigApp) queueList() *cobra.Command {
	var mine, all bool
	var words []string
	var source, destination string
	var limit int
	cmd := o.verb("list", "List the items that are active, newest first", cobra.NoArgs, func(*cobra.Command, []string) (err error) {
		var states []openrig.State
		for _, word := range words {
			state, stateErr := rig.Choose[openrig.State]("state", word)
			states, err = append(states, state), errors.Join(err, stateErr)
		}
		for _, address := range []*string{&source, &destination} {
			if *address != "" && err == nil {
				*address, err = o.Resolve(*address)
			}
		}
		view, viewErr := o.ledger.View()
		if err := errors.Join(err, viewErr); err != nil {
			return err
		}
		items, err := view.AllItems(all || slices.ContainsFunc(states, func(s openrig.State) bool { return !s.Active() }))
		if err != nil {
			return err
		}
		shown := []openrig.Item{}
		for _, i := range items {
			if (len(states) == 0 || slices.Contains(states, i.State)) && (limit <= 0 || len(shown) < limit) &&
				cmp.Or(source, i.Source) == i.Source && cmp.Or(destination, i.Destination) == i.Destination &&
				(!mine || i.Source == o.caller.Name || i.Destination == o.caller.Name) {
				shown = append(shown, o.Addressed(i))
			}
		}
		return o.printJSON(shown)
	})
	cmd.Flags().BoolVar(&mine, "mine", false, "only those from or to you")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "also those that have ended")
	cmd.Flags().StringSliceVar(&words, "state", nil, "only in these `states`")
	cmd.Flags().StringVar(&source, "source", "", "only those from this `seat`")
	cmd.Flags().StringVar(&destination, "destination", "", "only those to this `seat`")
	cmd.Flags().IntVar(&limit, "limit", 100, "at most this many")
	return accept(cmd, "all-rigs,A", "full")
}

// work pushes what the caller has committed for an item.
func (o *openRigApp) work(cmd *cobra.Command, view ledger.View, item openrig.Item) (string, error) {
	t, err := view.Ticket(item.Ticket)
	if err != nil || !item.State.Active() {
		return "", err
	}
	// It may have to ready the clone first, and so run the project's set-up.
	ctx, stop := undoable(cmd)
	defer stop()
	return seat.PushAnyWork(ctx, o.ledger, view, o.caller, t)
}

func (o *openRigApp) update(cmd *cobra.Command, id string, request ledger.UpdateItem) error {
	view, item, err := o.item(id)
	if err != nil {
		return err
	}
	request.Item = item.ID
	var other string
	switch {
	case request.State == openrig.Done:
		request.Commit, err = o.work(cmd, view, item)
	case request.State == openrig.InProgress && request.Decision == "" && insideSeat() != "" && seat.HasClones(o.ledger.Home, o.caller.Name):
		other, err = seat.OtherWork(view, o.caller.Name, item.Ticket)
		request.Knowing = other == ""
	}
	if err == nil {
		_, err = o.ledger.Do(cmd.Context(), o.caller, request)
	}
	if err == nil && request.Knowing {
		err = o.prepareClaimed(cmd, o.ledger, o.caller.Name, item.Ticket)
	}
	if err != nil {
		return err
	}
	if other != "" {
		o.progress("Your clone stays on ticket %s. Finish that, and this item then comes as a message, with the clone on its branch.", other)
	}
	return o.printItem(item.ID)
}

func (o *openRigApp) queueClaim() *cobra.Command {
	return o.actedBy("destination", o.verb("claim ID", "Start on an item that is yours", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		return o.update(cmd, args[0], ledger.UpdateItem{State: openrig.InProgress})
	}))
}

func (o *openRigApp) queueUnclaim() *cobra.Command {
	request := ledger.UpdateItem{State: openrig.Pending}
	cmd := o.verb("unclaim ID", "Set an item aside until you claim it again", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		return o.update(cmd, args[0], request)
	})
	cmd.Flags().StringVar(&request.Note, "reason", "", "a note for the ticket")
	return o.actedBy("destination", cmd)
}

func blockFlags(cmd *cobra.Command, on string, request *ledger.UpdateItem) *cobra.Command {
	cmd.Flags().StringVar(&request.BlockedOn, on, "", "what blocks it: an item, any text, or "+openrig.Person)
	cmd.Flags().StringVar(&request.Summary, "summary", "", "for a person, the question")
	cmd.Flags().StringVar(&request.Evidence, "evidence-ref", "", "for a person, the facts or where they are")
	cmd.Flags().StringVar(&request.Note, "note", "", "a note for the ticket")
	return cmd
}

func (o *openRigApp) queueUpdate() *cobra.Command {
	var request ledger.UpdateItem
	var state string
	cmd := o.verb("update ID --state STATE", "Move an item; done sends its commits to review", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) (err error) {
		if err := chooseInto(&request.State, "state", state); err != nil {
			return err
		}
		return o.update(cmd, args[0], request)
	})
	cmd.Flags().StringVar(&state, "state", "", "pending, in-progress, blocked, done, failed, denied or canceled")
	cmd.Flags().StringVar(&request.Reason, "closure-reason", "", "for done, what follows: no-follow-on, if nothing")
	cmd.Flags().StringVar(&request.Target, "closure-target", "", "who or what follows")
	blockFlags(cmd, "blocked-on", &request).MarkFlagsOneRequired("state", "note")
	return o.actedBy("actor", cmd)
}

func (o *openRigApp) queueBlock() *cobra.Command {
	request := ledger.UpdateItem{State: openrig.Blocked}
	return o.actedBy("actor", blockFlags(o.verb("block ID --on WHAT", "Park an item; on a person, this asks the operator", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		return o.update(cmd, args[0], request)
	}), "on", &request))
}

func (o *openRigApp) queueResolve() *cobra.Command {
	request := ledger.UpdateItem{State: openrig.InProgress}
	cmd := o.verb("resolve ID --decision TEXT", "Unblock an item, and wake its seat", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		if request.Decision == "" {
			return fault.Invalid.Errorf("--decision is missing: say what was decided")
		}
		return o.update(cmd, args[0], request)
	})
	cmd.Flags().StringVar(&request.Decision, "decision", "", "what was decided")
	return o.actedBy("actor", cmd)
}

func (o *openRigApp) queueHandoff(name string, complete bool) *cobra.Command {
	var flags itemFlags
	request := ledger.HandOffItem{Complete: complete}
	cmd := o.verb(name+" ID --to SEAT", "End an item, and give the next seat a new one with the same branch", cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) error {
		view, item, err := o.item(args[0])
		if err != nil {
			return err
		}
		request.Item, request.Quiet = item.ID, flags.quiet
		if request.Next, err = o.draft(flags); err != nil {
			return err
		}
		// Any other seat goes on from the work as it stands, uncommitted files included.
		if to, _ := o.Rig.Seat(request.Next.Destination); to.Type == rig.Reviewer {
			if request.Commit, err = o.work(cmd, view, item); err != nil {
				return err
			}
		}
		reply, err := o.ledger.Do(cmd.Context(), o.caller, request)
		if err != nil {
			return err
		}
		_, closed, closedErr := o.item(item.ID)
		_, created, createdErr := o.item(reply.ID)
		if err := errors.Join(closedErr, createdErr); err != nil {
			return err
		}
		return o.printJSON(map[string]openrig.Item{"closed": o.Addressed(closed), "created": o.Addressed(created)})
	})
	cmd.Flags().StringVar(&request.Note, "note", "", "a note for the next seat")
	return o.actedBy("from", flags.bind(cmd, "to"))
}
