// Package mail defines a stored message, and words what the rig says to its seats.
package mail

import (
	"fmt"
	"strings"
	"time"

	"gitrig/pkg/ticket"
)

// MaxPending is the most messages that may wait for one seat.
const MaxPending = 1000

// Message waits in STATE until its seat has acknowledged it.
type Message struct {
	// Number is that of the journal entry for its sending, so it orders all mail.
	Number int64     `json:"number"`
	From   string    `json:"from"`
	To     string    `json:"to"`
	Sent   time.Time `json:"sent"`
	Text   string    `json:"text"`
	// Ticket and Claim, if set, void the message once that ticket has changed hands.
	Ticket string `json:"ticket,omitempty"`
	Claim  int    `json:"claim,omitempty"`
	// Urgent mail, such as a drain's, is offered to a seat in the middle of its turn.
	Urgent bool `json:"urgent,omitempty"`
	// Advisory marks the rig's own news, which is dropped if a seat cannot take it, so that it holds nothing up.
	Advisory bool `json:"advisory,omitempty"`
}

// Dir is the directory in STATE that holds a directory of waiting mail for each seat.
const Dir = "mail"

// Path is the message's file in STATE. Names sort in the order of sending.
func (m Message) Path() string { return fmt.Sprintf("%s/%s/%010d.json", Dir, m.To, m.Number) }

// ID is what the agent's acknowledgement names.
func (m Message) ID() string { return fmt.Sprintf("m%d", m.Number) }

// IsID reports whether an id is that of stored mail, and not of another message of the rig's.
func IsID(id string) bool {
	digits, marked := strings.CutPrefix(id, "m")
	return marked && digits != "" && strings.Trim(digits, "0123456789") == ""
}

// IsAbout reports whether the message is bound to the ticket's present claim.
func (m Message) IsAbout(t ticket.Summary) bool {
	return m.Ticket == t.ID && m.Claim == t.Claim && m.Claim != 0
}
