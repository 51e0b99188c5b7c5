// Package journal defines the rig's record of what happened, and where each entry is stored.
package journal

import (
	"fmt"
	"strings"
	"time"
)

// Kind names an event as SUBJECT.VERB, such as "ticket.submitted". Each area declares its own.
type Kind string

// Verb is the part after the subject.
func (k Kind) Verb() string { return string(k[strings.IndexByte(string(k), '.')+1:]) }

// The kinds of event in a ticket's way, in mail and in the running of seats.
const (
	TicketFiled     Kind = "ticket.filed"
	TicketEdited    Kind = "ticket.edited"
	TicketLinked    Kind = "ticket.linked"
	TicketNoted     Kind = "ticket.noted"
	TicketClaimed   Kind = "ticket.claimed"
	TicketAssigned  Kind = "ticket.assigned"
	TicketTold      Kind = "ticket.told"
	TicketHandedOff Kind = "ticket.handed-off"
	TicketSubmitted Kind = "ticket.submitted"
	TicketApproved  Kind = "ticket.approved"
	TicketRejected  Kind = "ticket.rejected"
	TicketReturned  Kind = "ticket.returned"
	TicketLanded    Kind = "ticket.landed"
	TicketClosed    Kind = "ticket.closed"
	TicketParked    Kind = "ticket.parked"
	TicketResumed   Kind = "ticket.resumed"
	TicketCancelled Kind = "ticket.cancelled"
	TicketReopened  Kind = "ticket.reopened"

	MailSent      Kind = "mail.sent"
	MailDelivered Kind = "mail.delivered"
	MailDropped   Kind = "mail.dropped"

	NoticeRaised  Kind = "notice.raised"
	NoticeCleared Kind = "notice.cleared"
	HoldSet       Kind = "hold.set"
	HoldLifted    Kind = "hold.lifted"

	RigUp       Kind = "rig.up"
	RigDown     Kind = "rig.down"
	SeatDied    Kind = "seat.died"
	SeatFresh   Kind = "seat.fresh"
	SeatBlank   Kind = "seat.blank"
	SeatDrifted Kind = "seat.drifted"
	WorkSaved   Kind = "seat.work-saved"
)

// Entry is one event.
type Entry struct {
	Number int64     `json:"n"` // from 1, with no gaps
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	// ByOperator is set when the operator acted for the seat.
	ByOperator bool   `json:"by_operator,omitempty"`
	Kind       Kind   `json:"kind"`
	Ticket     string `json:"ticket,omitempty"`
	// From and To are the ticket's states, set when the event changed its state. A new ticket has no From.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	Seat string `json:"seat,omitempty"`
	Text string `json:"text,omitempty"`
	// Data holds the event's facts for programs, such as a commit or a duration.
	Data map[string]string `json:"data,omitempty"`
}

// MaxText is the most characters that an entry keeps. The whole text is in the ticket or the message.
const MaxText = 300

// Dir is the journal's directory in STATE.
const Dir = "journal"

// SegmentSize keeps each file small, since a change rewrites the last one.
const SegmentSize = 32

// Segment returns the path of the file that holds the numbered entry, and the entry's line in it from 0.
func Segment(number int64) (path string, line int) {
	segment := (number - 1) / SegmentSize
	return fmt.Sprintf("%s/%04d/%02d/%02d.jsonl", Dir, segment/10000, segment/100%100, segment%100), int((number - 1) % SegmentSize)
}
