// Package ledger reads STATE as tickets, mail, notices and the journal, and is the one way to change it.
package ledger

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
	"gitrig/pkg/ticket"
)

// Actor is who makes a change.
type Actor struct {
	Name string
	// ByOperator is set when the operator acts for a seat.
	ByOperator bool
}

// The actors that are not seats. A seat's name has a hyphen, so none can be taken for them.
var (
	Operator = Actor{Name: rig.Operator}
	System   = Actor{Name: "gitrig"}
)

// IsSeat reports whether the actor is one of the table's seats.
func (a Actor) IsSeat() bool { return a.Name != Operator.Name && a.Name != System.Name }

// InSeat reports whether a seat acts for itself.
func (a Actor) InSeat() bool { return a.IsSeat() && !a.ByOperator }

// Ledger is one rig's STATE. It is safe for goroutines and for long use.
type Ledger struct {
	Home  home.Rig
	Store *store.Store
}

// Open opens the rig's STATE. It calls warn with the name of each hand-edited or damaged file that it meets.
func Open(h home.Rig, warn func(string)) (*Ledger, error) {
	s, err := store.Open(h.State(), store.Options{Indexes: []store.Index{ticketIndex}, Warn: warn})
	if err != nil {
		return nil, err
	}
	return &Ledger{Home: h, Store: s}, nil
}

// Live loads the installed rig.
func (l *Ledger) Live() (*rig.Rig, error) { return rig.Load(l.Home.Live()) }

// View returns STATE as it is now. Later changes do not show in it.
func (l *Ledger) View() (View, error) {
	snapshot, err := l.Store.View()
	return View{Reader: snapshot}, err
}

// Ticket returns one ticket as it is now, by its id or a unique start of it.
func (l *Ledger) Ticket(id string) (*ticket.Ticket, error) {
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	return view.Ticket(id)
}

// At returns STATE as it was at a past time.
func (l *Ledger) At(when time.Time) (View, error) {
	snapshot, err := l.Store.At(when)
	return View{Reader: snapshot}, err
}

// Update makes one durable commit of all that apply does, under the store's lock, so apply must be quick.
// If apply fails, nothing changes. ticket.ErrAlready is success with no change.
func (l *Ledger) Update(actor Actor, apply func(*Change) error) error {
	err := l.Store.Update(func(tx *store.Tx) (store.Message, error) {
		c := &Change{
			View:  View{Reader: tx, loaded: map[string]*loadedTicket{}},
			Actor: actor, Now: clock.Now(), Live: sync.OnceValues(l.Live), tx: tx,
		}
		if err := apply(c); err != nil {
			return store.Message{}, err
		}
		reason, err := c.flush()
		return store.Message{Actor: actor.Name, Text: cmp.Or(reason, "update"), Time: c.Now}, err
	})
	if errors.Is(err, ticket.ErrAlready) {
		return nil
	}
	return err
}
