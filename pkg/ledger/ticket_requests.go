package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/mail"
	"gitrig/pkg/mirror"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

func ticketRequests() []Request {
	return []Request{File{}, Edit{}, Link{}, Note{}, Claim{}, Handoff{}, Submit{}, Approve{}, Reject{}, Close{}, Cancel{}, Reopen{}, Send{}}
}

// On names the ticket that a request is about, and the hand-over that the seat acts on, if it had one.
type On struct {
	ID    string `json:"id"`
	Claim int    `json:"claim,omitempty"`
}

// Move loads the ticket, lets move change and save it as the actor, and replies with where it now is.
func (on On) Move(c *Change, move func(t *ticket.Ticket, by ticket.Actor) error) (Reply, error) {
	by, err := c.Mover(on.Claim)
	if err != nil {
		return Reply{}, err
	}
	t, err := c.Ticket(on.ID)
	if err != nil {
		return Reply{}, err
	}
	err = move(t, by)
	return Reply{ID: t.ID, Claim: t.Claim, Text: fmt.Sprintf("%s is %s", t.ID, t.Where())}, err
}

// saving is Move for a move that needs only one journal entry.
func (on On) saving(c *Change, kind journal.Kind, why string, move func(t *ticket.Ticket, by ticket.Actor) error) (Reply, error) {
	return on.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		if err := move(t, by); err != nil {
			return err
		}
		c.Save(t, kind, why)
		return nil
	})
}

// File asks for a new ticket.
type File struct{ ticket.Draft }

// Apply replies with the ticket's id.
func (r File) Apply(c *Change) (Reply, error) {
	if _, err := c.Mover(0); err != nil {
		return Reply{}, err
	}
	t, _, err := c.File(r.Draft)
	if err != nil {
		return Reply{}, err
	}
	return Reply{ID: t.ID}, nil
}

// Edit changes those fields of a ticket's request that are set.
type Edit struct {
	On
	Title, Body, Wave, Project *string
	Tier                       *rig.Tier
	Priority                   *int
}

// Apply journals which fields changed, and tells a seat that is working to the former wording.
func (r Edit) Apply(c *Change) (Reply, error) {
	var caveat string
	reply, err := r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		if err := t.CheckEditor(by); err != nil {
			return err
		}
		d, err := ticket.Draft{
			Title: *cmp.Or(r.Title, &t.Title), Body: *cmp.Or(r.Body, &t.Body), Wave: *cmp.Or(r.Wave, &t.Wave),
			Tier: *cmp.Or(r.Tier, &t.Tier), Priority: *cmp.Or(r.Priority, &t.Priority), Project: t.Project,
		}.Clean()
		if err == nil && r.Project != nil {
			d.Project, err = c.projectNamed(*r.Project)
		}
		if err != nil {
			return err
		}
		if d.Project != t.Project && t.Builder != "" {
			return fault.Refused.Errorf("ticket %s has been worked on in %s: cancel it and file a new one for %s", t.ID, t.Project, d.Project)
		}
		reworded := slices.Concat(set("title", &t.Title, d.Title), set("body", &t.Body, d.Body))
		changed := slices.Concat(reworded, set("wave", &t.Wave, d.Wave),
			set("tier", &t.Tier, d.Tier), set("priority", &t.Priority, d.Priority), set("project", &t.Project, d.Project))
		if len(changed) == 0 {
			return ticket.ErrAlready
		}
		c.Save(t, journal.TicketEdited, strings.Join(changed, ", "))
		switch {
		case len(reworded) == 0:
		case t.State == ticket.Landing:
			caveat = fmt.Sprintf(". Its commit was approved for the former wording: if the work must change, run `gitrig ticket reject %s WHY`", t.ID)
		case t.HeldBy(t.Seat) && t.Seat != by.Name && (Actor{Name: t.Seat}).IsSeat():
			c.sendNews(t, mail.Message{To: t.Seat, Ticket: t.ID, Claim: t.Claim, Urgent: t.Told == t.Claim, Advisory: true, Text: mail.Reworded(t.ID)})
		}
		return nil
	})
	reply.Text += caveat
	return reply, err
}

// set returns the field's name if the value is new.
func set[T comparable](name string, field *T, value T) []string {
	if *field == value {
		return nil
	}
	*field = value
	return []string{name}
}

// Link changes what a ticket comes after, and adds web links to it.
type Link struct {
	On
	After, NotAfter, URLs []string
}

// Apply refuses a cycle.
func (r Link) Apply(c *Change) (Reply, error) {
	return r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		if err := t.CheckEditor(by); err != nil && !t.HeldBy(by.Name) {
			return err
		}
		before := slices.Concat(t.After, t.Links)
		for _, id := range r.NotAfter {
			if err := c.Unlink(t, id); err != nil {
				return err
			}
		}
		for _, id := range r.After {
			if err := c.Link(t, id); err != nil {
				return err
			}
		}
		for _, url := range r.URLs {
			if !slices.Contains(t.Links, url) {
				t.Links = append(t.Links, url)
			}
		}
		if _, err := (ticket.Draft{Title: t.Title, Links: t.Links}).Clean(); err != nil {
			return err
		}
		if slices.Equal(before, slices.Concat(t.After, t.Links)) {
			return ticket.ErrAlready
		}
		// Work that turns out to need other work first goes back to the queue with its branch.
		if t.State == ticket.Building && len(t.Waiting) > 0 {
			t.Shelve()
		}
		c.Save(t, journal.TicketLinked, strings.Join(slices.Concat([]string{"after:"}, t.After, r.URLs), " "))
		return nil
	})
}

// Note adds a remark to a ticket.
type Note struct {
	On
	Text string
}

// Apply refuses a seat from which the ticket was taken.
func (r Note) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketNoted, r.Text, func(t *ticket.Ticket, by ticket.Actor) error {
		return cmp.Or(ticket.CheckText("the note", r.Text), t.AddNote(by, r.Text, c.Now))
	})
}

// Claim takes a ticket that no one holds.
type Claim struct {
	On
	// Knowing is set when the claimant makes its own clone ready, and so needs no hand-over.
	Knowing bool
}

// Apply has exactly one winner among racing claims.
func (r Claim) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketClaimed, "", func(t *ticket.Ticket, by ticket.Actor) error {
		err := cmp.Or(c.CheckAvailable(by.Name, t), t.Take(by))
		if r.Knowing {
			t.Told = t.Claim
		}
		return err
	})
}

// Handoff moves a ticket to another seat, or back to the queue.
type Handoff struct {
	On
	To, Note string
	why      string
}

// Apply keeps the note on the ticket for its next holder. A ticket that desks keep passing on is parked,
// as each hand-over costs a turn.
func (r Handoff) Apply(c *Change) (Reply, error) {
	return r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		to, err := c.moverNamed(r.To)
		if err != nil {
			return err
		}
		notes, returns := len(t.Notes), t.Returns
		if r.Note != "" {
			if err := cmp.Or(ticket.CheckText("the note", r.Note), t.AddNote(by, r.Note, c.Now)); err != nil && !errors.Is(err, ticket.ErrAlready) {
				return err
			}
		}
		err = cmp.Or(c.CheckAvailable(to.Name, t), t.Handoff(by, to))
		if errors.Is(err, ticket.ErrAlready) && len(t.Notes) > notes {
			c.Save(t, journal.TicketNoted, r.Note)
			return nil
		} else if err != nil {
			return err
		}
		c.Save(t, journal.TicketHandedOff, cmp.Or(r.why, r.Note))
		if t.Returns == returns {
			return nil
		}
		live, err := c.Live()
		if err != nil || live.Limits.Attempts <= 0 || t.Returns < live.Limits.Attempts {
			return err
		}
		return c.Park(t, ticket.ForRepair, fmt.Sprintf("it was passed on or sent back %s, the most that limits.attempts allows", text.Count(t.Returns, "time")))
	})
}

// Submit puts up for review a commit that the project's mirror already has.
type Submit struct {
	On
	Commit string
}

// prepare pins the commit, so that no later push or deleted branch can lose it.
func (r Submit) prepare(ctx context.Context, l *Ledger, actor Actor) error {
	t, err := l.Ticket(r.ID)
	if err != nil {
		return err
	}
	if err := t.CheckSubmitter(ticket.Actor{Name: actor.Name, Claim: r.Claim}); err != nil {
		return err
	}
	live, err := l.Live()
	if err != nil {
		return err
	}
	m, err := mirror.Of(l.Home, live, t.Project)
	if err != nil {
		return err
	}
	return m.Pin(ctx, t.ID, r.Commit)
}

// Apply voids any approval of an earlier commit.
func (r Submit) Apply(c *Change) (Reply, error) {
	return r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		if err := t.Submit(by, r.Commit); err != nil {
			return err
		}
		c.SaveWith(t, journal.Entry{Kind: journal.TicketSubmitted, Text: git.Short(r.Commit), Data: map[string]string{"commit": r.Commit}})
		return nil
	})
}

// Approve passes a submission. Commit, if set, is the one that the reviewer looked at.
type Approve struct {
	On
	Commit string
}

// Apply records when the review did not cross providers.
func (r Approve) Apply(c *Change) (Reply, error) {
	return r.Move(c, func(t *ticket.Ticket, by ticket.Actor) error {
		if t.State == ticket.Review && !strings.HasPrefix(t.Commit, strings.ToLower(r.Commit)) {
			return fault.Refused.Errorf("ticket %s is now at commit %s, not %s: review that one", t.ID, git.Short(t.Commit), r.Commit)
		}
		if err := t.Approve(by, c.Now); err != nil {
			return err
		}
		live, err := c.Live()
		if err != nil {
			return err
		}
		builder, builderErr := live.Seat(t.Builder)
		reviewer, reviewerErr := live.Seat(by.Name)
		t.Approval.SameProvider = builderErr == nil && reviewerErr == nil && builder.Provider == reviewer.Provider
		c.Save(t, journal.TicketApproved, cmp.Or(git.Short(t.Commit), "no commit needed"))
		return nil
	})
}

// Reject returns a submission to its builder.
type Reject struct {
	On
	Reason string
}

// Apply keeps the reason on the ticket.
func (r Reject) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketRejected, r.Reason, func(t *ticket.Ticket, by ticket.Actor) error {
		return cmp.Or(ticket.CheckText("the reason", r.Reason), t.Reject(by, r.Reason, c.Now))
	})
}

// Close ends a ticket that needs no commit.
type Close struct {
	On
	Reason string
}

// Apply sends a desk's close to review.
func (r Close) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketClosed, r.Reason, func(t *ticket.Ticket, by ticket.Actor) error {
		return cmp.Or(ticket.CheckText("the reason", r.Reason), t.Close(by, r.Reason))
	})
}

// Cancel ends a ticket without its work.
type Cancel struct {
	On
	Reason string
}

// Apply keeps the reason on the ticket, and leaves its dependants waiting.
func (r Cancel) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketCancelled, r.Reason, func(t *ticket.Ticket, by ticket.Actor) error {
		if err := t.Cancel(by); err != nil || strings.TrimSpace(r.Reason) == "" {
			return err
		}
		t.Notes = append(t.Notes, ticket.Note{By: by.Name, At: c.Now, Text: "Cancelled: " + r.Reason})
		return ticket.CheckText("the reason", r.Reason)
	})
}

// Reopen resumes a parked ticket, or puts an ended one back in the queue.
type Reopen struct{ On }

// Apply leaves to the operator what was parked for the operator's own word.
func (r Reopen) Apply(c *Change) (Reply, error) {
	return r.saving(c, journal.TicketReopened, "", (*ticket.Ticket).Reopen)
}
