package ledger

import (
	"cmp"
	"context"
	"slices"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/openrig"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func openRigRequests() []Request { return []Request{CreateItem{}, UpdateItem{}, HandOffItem{}} }

// Items returns a ticket's queue items, oldest first. Most tickets have none.
func (v View) Items(ticketID string) ([]openrig.Item, error) {
	chain, found, err := Get[[]openrig.Item](v, openrig.ChainPath(ticketID))
	if !found || len(chain) == 0 {
		return nil, err
	}
	t, err := v.Ticket(ticketID)
	if err != nil {
		return nil, err
	}
	chain[len(chain)-1] = chain[len(chain)-1].Following(t)
	return chain, nil
}

// AllItems returns the active queue items, or with ended every one, newest first.
func (v View) AllItems(ended bool) ([]openrig.Item, error) {
	queues := Unfinished
	if ended {
		queues = Every
	}
	var all []openrig.Item
	for t, err := range v.Tickets(queues...) {
		if err != nil {
			return nil, err
		}
		chain, err := v.Items(t.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(chain, func(item openrig.Item) bool { return !ended && !item.State.Active() })...)
	}
	slices.SortFunc(all, func(a, b openrig.Item) int { return b.Created.Compare(a.Created) })
	return all, nil
}

// Item returns the queue item with this id, or else the last item of the ticket with it.
func (v View) Item(id string) (openrig.Item, error) {
	ticketID, pointed, err := Get[string](v, openrig.PointerPath(id))
	if err != nil {
		return openrig.Item{}, err
	}
	if !pointed {
		t, err := v.Ticket(id)
		if fault.Is(err, fault.NotFound) {
			err = fault.NotFound.Errorf("no queue item %q: `rig queue list --all` shows the ids", id)
		}
		if err != nil {
			return openrig.Item{}, err
		}
		ticketID = t.ID
	}
	chain, err := v.Items(ticketID)
	for _, item := range slices.Backward(chain) {
		if item.ID == id || !pointed {
			return item, nil
		}
	}
	return openrig.Item{}, cmp.Or(err, fault.NotFound.Errorf("ticket %[1]s is not from `rig queue`: use `gitrig ticket show %[1]s`, and the other `gitrig ticket` verbs", ticketID))
}

// putItem stores a ticket's last item, or adds a new one.
func (c *Change) putItem(item openrig.Item) {
	chain, _, err := Get[[]openrig.Item](c.View, openrig.ChainPath(item.Ticket))
	c.fail(err)
	item.Updated = c.Now
	if last := len(chain) - 1; last >= 0 && chain[last].ID == item.ID {
		chain = chain[:last]
	} else {
		item.Created = c.Now
		c.Put(openrig.PointerPath(item.ID), item.Ticket)
	}
	c.Put(openrig.ChainPath(item.Ticket), append(chain, item))
}

// recipient returns a seat that can be handed an item.
func (c *Change) recipient(name string) (ticket.Actor, error) {
	live, err := c.Live()
	if err != nil {
		return ticket.Actor{}, err
	}
	seat, err := live.Seat(name)
	switch {
	case err != nil:
	case !live.OpenRig:
		err = fault.Refused.Errorf("`rig queue` works only in a rig that was imported from OpenRig: use `gitrig ticket`")
	case seat.Provider == rig.Shell || seat.Disabled != "":
		err = fault.Refused.Errorf("%s is a shell or stays stopped, and takes no work: choose another seat, or %s for the operator", name, openrig.Person)
	}
	return ticket.Actor{Name: seat.Name, Type: seat.Type}, err
}

// askAbout parks a ticket with the question that an item has for the operator.
func (c *Change) askAbout(t *ticket.Ticket, item openrig.Item, detail string) error {
	if item.Summary == "" || item.Evidence == "" {
		return fault.Invalid.Errorf("an item for a person needs --summary, which is the question, and --evidence-ref")
	}
	draft := question.Draft{Text: string(item.Summary), Evidence: text.Clip(string(item.Evidence)+"\n"+detail, question.MaxText/4)}
	_, err := AskQuestion{On: On{ID: t.ID}, Draft: draft}.Apply(c)
	return err
}

// deliver stores a new item, whose ticket its destination has just been given.
func (c *Change) deliver(t *ticket.Ticket, item openrig.Item, quiet bool) (Reply, error) {
	item.Ticket, item.State = t.ID, openrig.Pending
	c.putItem(item)
	if quiet {
		return Reply{ID: item.ID}, c.Park(t, openrig.Waiting, "it waits for `rig queue claim` from "+item.Destination)
	}
	return Reply{ID: item.ID}, nil
}

// CreateItem files a ticket and gives it to the item's destination. An item for the operator becomes a question.
type CreateItem struct {
	openrig.Item
	// Quiet leaves the item for its destination to find.
	Quiet bool
}

// Apply replies with the item's id. Repeating it with the same id changes nothing.
func (r CreateItem) Apply(c *Change) (Reply, error) {
	item, priority, err := openrig.Item{
		ID: cmp.Or(r.ID, openrig.NewID(c.Now)), Source: c.Actor.Name, Destination: r.Destination, Priority: r.Priority, Tier: r.Tier,
		Tags: r.Tags, ExpiresAt: r.ExpiresAt, Body: r.Body, Summary: r.Summary, Evidence: r.Evidence, TargetRepo: r.TargetRepo,
	}.Clean()
	if err != nil {
		return Reply{}, err
	}
	if _, taken, err := Get[string](c.View, openrig.PointerPath(item.ID)); err != nil {
		return Reply{}, err
	} else if taken {
		if first, err := c.Item(item.ID); err != nil || first.Source != item.Source || first.Destination != item.Destination {
			return Reply{}, cmp.Or(err, fault.Refused.Errorf("another item has the id %s: choose a new one, or leave out --id", item.ID))
		}
		return Reply{ID: item.ID}, ticket.ErrAlready
	}
	// The answer to a question comes back to the seat that asked it.
	holder := item.Destination
	if holder == rig.Operator {
		holder = item.Source
	}
	to, err := c.recipient(holder)
	if err != nil {
		return Reply{}, err
	}
	t, _, err := c.File(ticket.Draft{Title: item.Title(), Body: item.Announcement(), Priority: priority, Project: string(item.TargetRepo)})
	if err != nil {
		return Reply{}, err
	}
	if err := t.Handoff(ticket.Actor{}, to); err != nil {
		return Reply{}, err
	}
	c.Save(t, journal.TicketHandedOff, item.ID)
	if item.Destination == rig.Operator {
		if err := c.askAbout(t, item, item.Body); err != nil {
			return Reply{}, err
		}
		r.Quiet = false
	}
	return c.deliver(t, item, r.Quiet)
}

// ItemWork names an item, and the commits that its destination has made for it.
type ItemWork struct {
	Item string
	// Commit is the tip of the work, which the mirror has; empty if there is none.
	Commit string
}

func (w ItemWork) prepare(ctx context.Context, l *Ledger, actor Actor) error {
	if w.Commit == "" {
		return nil
	}
	view, err := l.View()
	if err != nil {
		return err
	}
	item, err := view.Item(w.Item)
	if err != nil {
		return err
	}
	return Submit{On: On{ID: item.Ticket}, Commit: w.Commit}.prepare(ctx, l, actor)
}

func (w ItemWork) load(c *Change) (item openrig.Item, t *ticket.Ticket, by ticket.Actor, err error) {
	if item, err = c.Item(w.Item); err != nil {
		return item, nil, by, err
	}
	if by, err = c.Mover(0); err != nil {
		return item, nil, by, err
	}
	t, err = c.Ticket(item.Ticket)
	return item, t, by, err
}

func checkActive(item openrig.Item, t *ticket.Ticket, by ticket.Actor, othersMay bool) error {
	switch {
	case !item.State.Active():
		return fault.Refused.Errorf("%s is %s, and its ticket %s is %s: for more work, `rig queue create` a new item", item.ID, item.State, t.ID, t.Where())
	case by.Name != t.Seat && !othersMay:
		return fault.Refused.Errorf("%s is with %s, not %s: write to them with `rig send`", item.ID, item.Destination, by.Name)
	}
	return nil
}

// unblock resumes a ticket that its item parked. Its holder may also take back a question to the operator.
func (c *Change) unblock(t *ticket.Ticket, why string) error {
	switch {
	case t.State != ticket.Parked:
		return nil
	case question.Parks(t):
		_, err := WithdrawQuestion{On: On{ID: t.ID}, Reason: why}.Apply(c)
		return err
	case t.Parking.Kind != openrig.Waiting:
		return fault.Refused.Errorf("ticket %[1]s is parked (%[2]s): a planner or the operator can `gitrig ticket reopen %[1]s`", t.ID, t.Parking.Reason)
	}
	t.Resume()
	c.Save(t, journal.TicketResumed, why)
	return nil
}

func verdictFirst(t *ticket.Ticket) error {
	return fault.Refused.Errorf("ticket %[1]s is in review, and that ends with a verdict: `gitrig ticket approve %[1]s` lands it, and `gitrig ticket reject %[1]s TEXT` returns it to %[2]s", t.ID, t.Builder)
}
