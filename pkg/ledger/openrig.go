package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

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

// UpdateItem moves an item to a state, and its ticket along with it.
type UpdateItem struct {
	ItemWork
	State                        openrig.State // empty to add only the note
	Note, Reason, Target         string
	BlockedOn, Summary, Evidence string
	// Decision, if set, resolves a blocked item.
	Decision string
	// Knowing is as in Claim.
	Knowing bool
}

// Apply sends an item that is done with commits to review, and closes one that has none.
func (r UpdateItem) Apply(c *Change) (Reply, error) {
	item, t, by, err := r.load(c)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{ID: item.ID}
	if r.State == item.State && !r.State.Active() || r.Decision != "" && string(item.Resolution) == r.Decision && item.State != openrig.Blocked {
		return reply, ticket.ErrAlready
	}
	if r.Note != "" {
		if _, err := (Note{On: On{ID: t.ID}, Text: r.Note}).Apply(c); err != nil && !errors.Is(err, ticket.ErrAlready) {
			return reply, err
		}
	}
	if r.State == "" {
		return reply, nil
	}
	othersMay := r.Decision != "" || r.State != openrig.InProgress && by.Directs() || r.State == openrig.Canceled && by.Name == item.Source
	if err := checkActive(item, t, by, othersMay); err != nil {
		return reply, err
	}
	item.Summary, item.Evidence = cmp.Or(openrig.Optional(r.Summary), item.Summary), cmp.Or(openrig.Optional(r.Evidence), item.Evidence)
	switch {
	case r.Decision != "":
		err = r.resolve(c, t, &item)
	case r.State == openrig.Blocked:
		err = r.block(c, t, &item)
	case r.State.Active():
		err = r.take(c, t, &item)
	default:
		err = r.finish(c, t, &item)
	}
	item.State = r.State
	c.putItem(item)
	return reply, err
}

func (r UpdateItem) take(c *Change, t *ticket.Ticket, item *openrig.Item) error {
	if r.State == item.State && t.State != ticket.Parked && (!r.Knowing || t.Told == t.Claim) {
		return ticket.ErrAlready
	}
	if err := c.unblock(t, item.ID+" is "+string(r.State)); err != nil {
		return err
	}
	if item.ClaimedAt = &c.Now; r.State == openrig.Pending {
		item.ClaimedAt = nil
		return c.Park(t, openrig.Waiting, "it waits for `rig queue claim` from "+item.Destination)
	}
	if r.Knowing {
		t.Told = t.Claim
	}
	c.Save(t, journal.TicketClaimed, item.ID)
	return nil
}

func (r UpdateItem) block(c *Change, t *ticket.Ticket, item *openrig.Item) error {
	if err := ticket.CheckText("what blocks it (--on)", r.BlockedOn); err != nil {
		return err
	}
	item.BlockedOn, item.Resolution = openrig.Optional(r.BlockedOn), ""
	if err := c.unblock(t, "it is now blocked on "+r.BlockedOn); err != nil {
		return err
	}
	if openrig.IsPerson(r.BlockedOn) {
		return c.askAbout(t, *item, r.Note)
	}
	return c.Park(t, openrig.Waiting, "it is blocked on "+text.Clip(text.Line(r.BlockedOn), 200)+", until `rig queue resolve "+item.ID+"`")
}

func (r UpdateItem) resolve(c *Change, t *ticket.Ticket, item *openrig.Item) error {
	if r.State != openrig.InProgress || item.State != openrig.Blocked {
		return fault.Refused.Errorf("%s is %s, so there is nothing to resolve", item.ID, item.State)
	}
	item.Resolution = openrig.Optional(r.Decision)
	if question.Parks(t) {
		_, err := AnswerQuestion{On: On{ID: t.ID}, Text: r.Decision}.Apply(c)
		return err
	}
	if err := ticket.CheckText("--decision", r.Decision); err != nil {
		return err
	}
	c.remark(t, "%s is no longer blocked: %s", item.ID, r.Decision)
	return c.unblock(t, r.Decision)
}

func (r UpdateItem) finish(c *Change, t *ticket.Ticket, item *openrig.Item) error {
	if r.State != openrig.Done && !r.State.Abandoned() {
		return fault.Invalid.Errorf("--state %s: to pass an item on, use `rig queue handoff %s --to SEAT`", r.State, item.ID)
	}
	if err := openrig.CheckClosure(r.State, r.Reason, r.Target); err != nil {
		return err
	}
	item.ClosureReason, item.ClosureTarget = openrig.Optional(r.Reason), openrig.Optional(r.Target)
	why := strings.Join(strings.Fields(item.ID+" is "+string(r.State)+" "+r.Reason+" "+r.Target), " ")
	if err := c.unblock(t, why); err != nil {
		return err
	}
	switch {
	case t.State == ticket.Review:
		return verdictFirst(t)
	case r.State.Abandoned():
		defer c.Save(t, journal.TicketCancelled, why)
		return t.Cancel(ticket.Actor{})
	case r.Commit != "":
		_, err := Submit{On: On{ID: t.ID}, Commit: r.Commit}.Apply(c)
		return err
	default:
		defer c.Save(t, journal.TicketClosed, why)
		return t.Close(ticket.Actor{}, why)
	}
}

// HandOffItem ends an item, and makes the next one on the same ticket.
type HandOffItem struct {
	ItemWork
	// Next gives the destination, and whatever is not to carry over.
	Next            openrig.Item
	Note            string
	Complete, Quiet bool
}

// Apply submits commits that go to a reviewer, and takes a reviewer's hand-back to the builder as a rejection.
func (r HandOffItem) Apply(c *Change) (Reply, error) {
	item, t, by, err := r.load(c)
	if err != nil {
		return Reply{}, err
	}
	if err := checkActive(item, t, by, by.Directs()); err != nil {
		return Reply{}, err
	}
	if len(item.Chain)+1 >= openrig.MaxChain {
		return Reply{}, fault.Refused.Errorf("ticket %s has changed hands %d times, which is the limit: finish it, or block it on %s", t.ID, openrig.MaxChain, openrig.Person)
	}
	if r.Next.Destination == rig.Operator || r.Next.Destination == t.Seat {
		return Reply{}, fault.Invalid.Errorf("--to must name another seat: to ask the operator, use `rig queue block %s --on %s`", item.ID, openrig.Person)
	}
	to, err := c.recipient(r.Next.Destination)
	if err != nil {
		return Reply{}, err
	}
	next, _, err := openrig.Item{
		ID: openrig.NewID(c.Now), Source: by.Name, Destination: to.Name, HandedOffFrom: openrig.Optional(item.ID), Chain: append(slices.Clone(item.Chain), item.ID),
		Priority: cmp.Or(r.Next.Priority, item.Priority), Tier: cmp.Or(r.Next.Tier, item.Tier), Tags: slices.Concat(item.Tags, r.Next.Tags),
		Body: cmp.Or(r.Next.Body, item.Body), Summary: r.Next.Summary, Evidence: r.Next.Evidence, TargetRepo: item.TargetRepo,
	}.Clean()
	if err == nil {
		err = c.unblock(t, item.ID+" is handed off")
	}
	if err == nil {
		err = r.move(c, t, to, strings.TrimSpace(next.Announcement()+"\n\n"+r.Note))
	}
	if err != nil {
		return Reply{}, err
	}
	item.State, item.HandedOffTo, item.ClosureReason = openrig.HandedOff, openrig.Optional(to.Name), "handed_off_to"
	if r.Complete {
		item.State = openrig.Done
	}
	c.putItem(item)
	return c.deliver(t, next, r.Quiet)
}

func (r HandOffItem) move(c *Change, t *ticket.Ticket, to ticket.Actor, note string) (err error) {
	on := On{ID: t.ID}
	switch {
	case t.State == ticket.Review && to.Name == t.Builder:
		_, err = Reject{On: on, Reason: note}.Apply(c)
		return err
	case t.State == ticket.Review && to.Type != rig.Reviewer:
		return verdictFirst(t)
	case r.Commit != "" && to.Type == rig.Reviewer:
		if _, err := (Submit{On: on, Commit: r.Commit}).Apply(c); err != nil {
			return err
		}
	}
	if err := cmp.Or(ticket.CheckText("the note", note), t.Handoff(ticket.Actor{}, to)); err != nil {
		return err
	}
	c.remark(t, "%s", note)
	c.Save(t, journal.TicketHandedOff, note)
	return nil
}
