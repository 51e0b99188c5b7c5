package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// Touch stores a ticket that this change has read and edited, with no journal entry.
func (c *Change) Touch(t *ticket.Ticket) { c.loaded[t.ID].edited = true }

// Save stores a ticket that this change has read and moved, with an entry that says why.
func (c *Change) Save(t *ticket.Ticket, kind journal.Kind, why string) {
	c.SaveWith(t, journal.Entry{Kind: kind, Text: why})
}

// SaveWith is Save with a whole entry. It also keeps up what follows from the ticket's state:
// its dependants' readiness, and the notice of its parking.
func (c *Change) SaveWith(t *ticket.Ticket, entry journal.Entry) {
	loaded := c.loaded[t.ID]
	was := loaded.saved
	if was == ticket.Landing && t.State != ticket.Landing {
		c.fail(c.checkNotPushing(t))
	}
	entry.Ticket, entry.Seat = t.ID, t.Seat
	if t.State != was {
		entry.From, entry.To = string(was), string(t.State)
		t.Entered, loaded.saved = c.Now.Truncate(time.Millisecond), t.State
	}
	c.Log(entry)
	if (was == ticket.Done) != (t.State == ticket.Done) {
		c.tellDependants(t)
	}
	if was == ticket.Parked && t.State != ticket.Parked {
		c.Clear(notice.Cause{Kind: notice.Parked, Subject: t.ID})
	}
}

func (c *Change) tellDependants(t *ticket.Ticket) {
	for _, id := range t.Blocks {
		dependant, err := c.Ticket(id)
		if c.fail(err); err != nil {
			return
		}
		dependant.Waiting = without(dependant.Waiting, t.ID)
		if t.State != ticket.Done {
			dependant.Waiting = append(dependant.Waiting, t.ID)
		}
		c.Touch(dependant)
	}
}

func without(list []string, item string) []string {
	return slices.DeleteFunc(list, func(s string) bool { return s == item })
}

// File adds a ticket. If one already has the draft's key, it returns that one and changes nothing.
func (c *Change) File(draft ticket.Draft) (t *ticket.Ticket, added bool, err error) {
	if draft, err = draft.Clean(); err != nil {
		return nil, false, err
	}
	id, existing, err := c.place(draft.Key)
	if existing != nil || err != nil {
		return existing, false, err
	}
	if draft.Project, err = c.projectNamed(draft.Project); err != nil {
		return nil, false, err
	}
	t = &ticket.Ticket{
		Summary: ticket.Summary{
			ID: id, Title: draft.Title, State: ticket.Open, Priority: draft.Priority, Tier: draft.Tier,
			Project: draft.Project, Wave: draft.Wave, Author: c.Actor.Name,
		},
		Body: draft.Body, Links: draft.Links, Key: draft.Key,
		// Tickets filed together keep their order.
		Created: c.Now.Add(time.Duration(c.filed)),
	}
	c.filed++
	c.loaded[id] = &loadedTicket{Ticket: t}
	for _, prerequisite := range draft.After {
		if err := c.Link(t, prerequisite); err != nil {
			return nil, false, err
		}
	}
	c.Save(t, journal.TicketFiled, t.Title)
	return t, true, nil
}

// projectNamed resolves a project's name. A rig with no project yet can still queue tickets.
func (c *Change) projectNamed(name string) (string, error) {
	live, err := c.Live()
	if err != nil || name == "" && len(live.Projects) == 0 {
		return "", err
	}
	name, _, err = live.Project(name)
	return name, err
}

// Link makes t come after another ticket, unless that would close a cycle.
func (c *Change) Link(t *ticket.Ticket, prerequisite string) error {
	before, err := c.Ticket(prerequisite)
	if err != nil || slices.Contains(t.After, before.ID) {
		return err
	}
	if len(t.After) >= ticket.MaxLinks {
		return fault.Refused.Errorf("ticket %s already comes after %d tickets, which is the limit: group them under other tickets", t.ID, ticket.MaxLinks)
	}
	if cycle, err := c.leadsTo(t, before.ID); err != nil {
		return err
	} else if cycle {
		return fault.Refused.Errorf("ticket %[1]s cannot come after %[2]s: that would make a cycle, as %[2]s cannot start before %[1]s is done", t.ID, before.ID)
	}
	t.After, before.Blocks = append(t.After, before.ID), append(before.Blocks, t.ID)
	if before.State != ticket.Done {
		t.Waiting = append(t.Waiting, before.ID)
	}
	c.Touch(t)
	c.Touch(before)
	return nil
}

// leadsTo searches t's dependants, of which a new ticket has none, so that filing costs the same at any depth.
func (c *Change) leadsTo(t *ticket.Ticket, id string) (bool, error) {
	seen := map[string]bool{t.ID: true}
	for next := []string{t.ID}; len(next) > 0; next = next[1:] {
		if next[0] == id {
			return true, nil
		}
		at, err := c.Ticket(next[0])
		if err != nil {
			return false, err
		}
		for _, dependant := range at.Blocks {
			if !seen[dependant] {
				seen[dependant], next = true, append(next, dependant)
			}
		}
	}
	return false, nil
}

// Unlink ends t's coming after another ticket.
func (c *Change) Unlink(t *ticket.Ticket, prerequisite string) error {
	before, err := c.Ticket(prerequisite)
	if err != nil {
		return err
	}
	t.After, t.Waiting, before.Blocks = without(t.After, before.ID), without(t.Waiting, before.ID), without(before.Blocks, t.ID)
	c.Touch(t)
	c.Touch(before)
	return nil
}

// Park sets a ticket aside. One that is stuck also raises a notice; the other kinds are shown by their own means.
func (c *Change) Park(t *ticket.Ticket, kind ticket.ParkingKind, reason string) error {
	if err := t.Park(kind, reason); err != nil {
		return err
	}
	c.SaveWith(t, journal.Entry{Kind: journal.TicketParked, Text: reason, Data: map[string]string{"kind": string(kind)}})
	if kind == ticket.ForRepair {
		c.Raise(notice.Notice{
			Cause: notice.Cause{Kind: notice.Parked, Subject: t.ID}, Ticket: t.ID, Command: "gitrig ticket reopen " + t.ID,
			Text: fmt.Sprintf("Ticket %[1]s (%[2]s) is parked: %[3]s. `gitrig why %[1]s` has its history; reopen it to try again, or cancel it.", t.ID, t.Title, reason),
		})
	}
	return nil
}

// Requeue takes a ticket from its holder and puts it back in line, with its branch and notes.
func (c *Change) Requeue(id, why string) error {
	_, err := Handoff{On: On{ID: id}, why: why}.Apply(c)
	if errors.Is(err, ticket.ErrAlready) {
		return nil // it would undo the rest of the change
	}
	return err
}
