package ledger

import (
	"fmt"
	"strings"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/journal"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Change is a commit in the making. It reads its own writes, except in ticket lists and the journal.
type Change struct {
	View
	Actor Actor
	Now   time.Time
	// Live loads the installed rig, once.
	Live func() (*rig.Rig, error)

	tx      *store.Tx
	entries []journal.Entry
	last    int64 // the number of the newest journal entry
	filed   int   // tickets filed so far
	err     error // the first failure of a method that returns none
}

func (c *Change) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// Put stores a record as readable JSON.
func (c *Change) Put(path string, record any) {
	data, err := files.JSON(record)
	c.fail(err)
	c.tx.Write(path, data)
}

// Delete removes a record.
func (c *Change) Delete(path string) { c.tx.Delete(path) }

// Log adds an entry to the journal, filling in its number, time and actor, and returns the number.
// An entry that names a ticket joins that ticket's story.
func (c *Change) Log(entry journal.Entry) int64 {
	if len(c.entries) == 0 {
		var err error
		c.last, err = c.LastEntry()
		c.fail(err)
	}
	c.last++
	entry.Number, entry.Time = c.last, c.Now.Truncate(time.Millisecond)
	entry.Actor, entry.ByOperator = c.Actor.Name, c.Actor.ByOperator
	entry.Text = text.Clip(entry.Text, journal.MaxText)
	c.entries = append(c.entries, entry)
	if entry.Ticket != "" {
		t, err := c.Ticket(entry.Ticket)
		if c.fail(err); err == nil {
			t.Journal = append(t.Journal, entry.Number)
			c.Touch(t)
		}
	}
	return entry.Number
}

// Mover returns the actor as the ticket rules see it. claim is the hand-over that it acts on, or 0.
func (c *Change) Mover(claim int) (ticket.Actor, error) {
	mover, err := c.moverNamed(c.Actor.Name)
	mover.ByOperator, mover.Claim = c.Actor.ByOperator, claim
	return mover, err
}

func (c *Change) moverNamed(name string) (ticket.Actor, error) {
	if name == "" || !(Actor{Name: name}).IsSeat() {
		return ticket.Actor{Name: name}, nil
	}
	live, err := c.Live()
	if err != nil {
		return ticket.Actor{}, err
	}
	seat, err := live.Seat(name)
	return ticket.Actor{Name: seat.Name, Type: seat.Type}, err
}

// flush writes the edited tickets and the journal, and returns the commit's message.
func (c *Change) flush() (string, error) {
	for id, loaded := range c.loaded {
		if loaded.edited {
			c.Put(ticketPath(id), loaded.Ticket)
		}
	}
	c.fail(c.appendJournal())
	if len(c.entries) == 0 {
		return "", c.err
	}
	first := c.entries[0]
	reason := text.Clip(text.Line(strings.Join([]string{string(first.Kind), first.Ticket, first.Seat, first.Text}, " ")), 120)
	if more := len(c.entries) - 1; more > 0 {
		reason += fmt.Sprintf(" (and %d more)", more)
	}
	return reason, c.err
}
