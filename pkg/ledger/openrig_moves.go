package ledger

import (
	"cmp"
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

// Apply sends an item that is done with commits to review, and closes one that has none as `ticket close` would.
func (r UpdateItem) Apply(c *Change) (Reply, error) {
	item, t, by, err := r.load(c)
	if err != nil {
		return Reply{}, err
	}
	reply, noted := Reply{ID: item.ID}, false
	if r.State == item.State && !r.State.Active() || r.Decision != "" && string(item.Resolution) == r.Decision && item.State != openrig.Blocked {
		return reply, ticket.ErrAlready
	}
	if r.Note != "" {
		_, err := Note{On: On{ID: t.ID}, Text: r.Note}.Apply(c)
		if noted = err == nil; !noted && !errors.Is(err, ticket.ErrAlready) {
			return reply, err
		}
	}
	if r.State == "" {
		return reply, nil
	}
	othersMay := r.Decision != "" || r.State != openrig.InProgress && r.State != openrig.Done && by.Directs() || r.State == openrig.Canceled && by.Name == item.Source
	if err := checkActive(item, t, by, othersMay); err != nil {
		return reply, err
	}
	was := item
	item.Summary, item.Evidence = cmp.Or(openrig.Optional(r.Summary), item.Summary), cmp.Or(openrig.Optional(r.Evidence), item.Evidence)
	switch {
	case r.Decision != "":
		err = r.resolve(c, t, &item)
	case r.State == openrig.Blocked:
		err = r.block(c, t, &item)
	case r.State.Active():
		// A report of progress names the state that the item is in, and must not be undone as a repeat.
		if err = r.take(c, t, &item); errors.Is(err, ticket.ErrAlready) && (noted || item.Summary != was.Summary || item.Evidence != was.Evidence) {
			err = nil
		}
	default:
		err = r.finish(c, t, by, &item)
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

func (r UpdateItem) finish(c *Change, t *ticket.Ticket, by ticket.Actor, item *openrig.Item) error {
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
	}
	live, err := c.Live()
	if err != nil {
		return err
	}
	// An imported team need not have a reviewer, and its items must still end.
	mayReview := func(s rig.Seat) bool {
		return s.Type == rig.Reviewer && s.Disabled == "" && !slices.Contains(t.Writers, s.Name)
	}
	if !by.Type.IsDesk() || !slices.ContainsFunc(live.Seats, mayReview) {
		by = ticket.Actor{}
	}
	defer c.Save(t, journal.TicketClosed, why)
	return t.Close(by, why)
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
