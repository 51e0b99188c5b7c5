package ledger

import (
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func landingRequests() []Request { return []Request{TakeSlot{}, ReleaseSlot{}} }

// The events of a landing slot. The rig's own use of it is told by its gate runs and landings.
const (
	SlotTaken    journal.Kind = "slot.taken"
	SlotReleased journal.Kind = "slot.released"
)

// MaxSlotTime is the longest that a seat or the operator may take a slot for.
const MaxSlotTime = 4 * time.Hour

// Slot is the right to move one project's target branch.
type Slot struct {
	Holder   string    `json:"holder"`
	Since    time.Time `json:"since"`
	Deadline time.Time `json:"deadline"`
	// Pushing holds the tickets with which the rig is moving the target. It is too late to withdraw them.
	Pushing []string `json:"pushing,omitempty"`
}

// HeldAt reports whether anyone has the slot at that time.
func (s Slot) HeldAt(now time.Time) bool {
	// A clock that is set back must not stretch the hold.
	return s.Holder != "" && now.Before(s.Deadline) && s.Since.Sub(now) < MaxSlotTime
}

// Describe says who has the slot, and for how long.
func (s Slot) Describe(now time.Time) string {
	return fmt.Sprintf("%s holds the landing slot for at most %s more", s.Holder, text.Age(s.Deadline.Sub(now)))
}

func slotPath(project string) string { return "landing/slots/" + project + ".json" }

// Slot returns the last taking of a project's slot that was not released. Its deadline may have passed.
func (v View) Slot(project string) (Slot, error) {
	slot, _, err := Get[Slot](v, slotPath(project))
	return slot, err
}

// TakeSlot gives the actor a project's slot for a time, or more time if it has it already.
func (c *Change) TakeSlot(project string, limit time.Duration, pushing ...string) (Slot, error) {
	slot, err := c.Slot(project)
	switch {
	case err != nil:
		return slot, err
	case !slot.HeldAt(c.Now):
		slot = Slot{Holder: c.Actor.Name, Since: c.Now}
	case slot.Holder != c.Actor.Name:
		return slot, fault.NotYet.Errorf("project %s: %s; `gitrig landing status` shows when it is free", project, slot.Describe(c.Now))
	}
	slot.Deadline, slot.Pushing = c.Now.Add(limit), pushing
	c.Put(slotPath(project), slot)
	return slot, nil
}

// checkNotPushing keeps a ticket from being withdrawn in the moment when that could no longer stop it from landing.
func (c *Change) checkNotPushing(t *ticket.Ticket) error {
	slot, err := c.Slot(t.Project)
	if c.Actor != System && slot.HeldAt(c.Now) && slices.Contains(slot.Pushing, t.ID) {
		return fault.NotYet.Errorf("ticket %[1]s is being pushed to the target right now: try again in a moment, and if it has landed, `gitrig ticket revert %[1]s` undoes it", t.ID)
	}
	return err
}

// DropSlot frees a project's slot if the actor was the last to take it.
func (c *Change) DropSlot(project string) {
	slot, err := c.Slot(project)
	if c.fail(err); slot.Holder == c.Actor.Name {
		c.Delete(slotPath(project))
	}
}

// TakeSlot asks for a project's landing slot. While it is held, the rig lands nothing there.
type TakeSlot struct {
	Project string
	For     time.Duration
}

// Apply answers "not yet" while another holds it.
func (r TakeSlot) Apply(c *Change) (Reply, error) {
	project, err := c.slotOf(r.Project)
	if err != nil {
		return Reply{}, err
	}
	if r.For <= 0 || r.For > MaxSlotTime {
		return Reply{}, fault.Invalid.Errorf("the slot cannot be taken for %s: give a time above zero and up to %s", r.For, text.Age(MaxSlotTime))
	}
	slot, err := c.TakeSlot(project, r.For)
	if err != nil {
		return Reply{}, err
	}
	c.Log(journal.Entry{Kind: SlotTaken, Text: project + " for " + text.Age(r.For), Data: map[string]string{"project": project}})
	return Reply{ID: project, Text: slot.Describe(c.Now)}, nil
}

// ReleaseSlot gives a project's landing slot back. With Force, the operator frees it from any holder.
type ReleaseSlot struct {
	Project string
	Force   bool
}

// Apply refuses a holder whose deadline has passed, since the target may have moved under it.
func (r ReleaseSlot) Apply(c *Change) (Reply, error) {
	project, err := c.slotOf(r.Project)
	if err != nil {
		return Reply{}, err
	}
	slot, err := c.Slot(project)
	reply := Reply{ID: project, Text: "the landing slot is free"}
	own, held := slot.Holder == c.Actor.Name, slot.HeldAt(c.Now)
	switch {
	case err != nil || !own && !held:
		return reply, err
	case r.Force && c.Actor == Operator:
	case !own:
		return reply, fault.Refused.Errorf("project %s: %s, so %s cannot release it; the operator can, with --force", project, slot.Describe(c.Now), c.Actor.Name)
	case !held:
		return reply, fault.Refused.Errorf("project %s: the slot's deadline passed %s ago and the target may have moved since: push nothing before you take it again",
			project, text.Age(c.Now.Sub(slot.Deadline)))
	}
	c.Delete(slotPath(project))
	c.Log(journal.Entry{Kind: SlotReleased, Text: project, Data: map[string]string{"project": project, "holder": slot.Holder}})
	return reply, nil
}

// slotOf checks that the actor exists, and resolves the name of the project whose slot it means.
func (c *Change) slotOf(project string) (string, error) {
	if _, err := c.Mover(0); err != nil {
		return "", err
	}
	live, err := c.Live()
	if err != nil {
		return "", err
	}
	project, _, err = live.Project(project)
	return project, err
}
