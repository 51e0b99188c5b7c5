// Package notice defines the rig's own calls for the operator's attention.
package notice

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// Kind is the sort of cause. Each area declares its own.
type Kind string

// The kinds that the running of seats and tickets raises.
const (
	Parked     Kind = "parked"
	Permission Kind = "permission"
	SeatFailed Kind = "seat-failed"
	MailFailed Kind = "mail-failed"
	BadFile    Kind = "bad-file"
)

// Cause identifies a notice: there is at most one for each.
type Cause struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"` // the ticket, seat, account or host that it is about
}

// Notice stands in STATE until its cause is gone.
type Notice struct {
	Cause
	Text string `json:"text"` // what happened, and the remedy
	// Command is a shell command that the rig itself wrote and that ends the cause, if there is one.
	Command string    `json:"command,omitempty"`
	Ticket  string    `json:"ticket,omitempty"`
	Seat    string    `json:"seat,omitempty"`
	Raised  time.Time `json:"raised"`
}

// Dir is the notices' directory in STATE.
const Dir = "notices"

// ID names the cause in a form that is safe in a file name or an address.
func (c Cause) ID() string { return fmt.Sprintf("%s-%.6x", c.Kind, sha256.Sum256([]byte(c.Subject))) }

// Path is the notice's file in STATE.
func (c Cause) Path() string { return Dir + "/" + c.ID() + ".json" }
