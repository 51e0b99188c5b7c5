// Package openrig says how OpenRig's addresses and queue items map onto seats and tickets.
package openrig

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// State is where a queue item is.
type State string

// The states of an item.
const (
	Pending    State = "pending"
	InProgress State = "in-progress"
	Blocked    State = "blocked"
	Done       State = "done"
	HandedOff  State = "handed-off"
	Failed     State = "failed"
	Denied     State = "denied"
	Canceled   State = "canceled"
)

// Choices lists the states.
func (State) Choices() []string {
	return []string{"pending", "in-progress", "blocked", "done", "handed-off", "failed", "denied", "canceled"}
}

// Active reports whether the item's destination has yet to finish with it.
func (s State) Active() bool { return s == Pending || s == InProgress || s == Blocked }

// Abandoned reports whether the item ended without its work.
func (s State) Abandoned() bool { return s == Failed || s == Denied || s == Canceled }

// Waiting is the parking of a ticket whose item is blocked on something other than the operator, or was left for
// its destination to find.
const Waiting ticket.ParkingKind = "queue"

// Optional is text that OpenRig's JSON gives as null when it is empty.
type Optional string

// MarshalJSON writes null for no text.
func (o Optional) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(o))
}

// Item is one seat's turn at a ticket, with OpenRig's names for its fields. Source, Destination and HandedOffTo are
// stored as the names of seats, and shown as addresses.
type Item struct {
	ID            string     `json:"qitemId"`
	Ticket        string     `json:"ticket"`
	Created       time.Time  `json:"tsCreated"`
	Updated       time.Time  `json:"tsUpdated"`
	Source        string     `json:"sourceSession"`
	Destination   string     `json:"destinationSession"`
	State         State      `json:"state"`
	Priority      string     `json:"priority"`
	Tier          Optional   `json:"tier"`
	Tags          []string   `json:"tags"`
	BlockedOn     Optional   `json:"blockedOn"`
	HandedOffTo   Optional   `json:"handedOffTo"`
	HandedOffFrom Optional   `json:"handedOffFrom"`
	ExpiresAt     Optional   `json:"expiresAt"`
	Chain         []string   `json:"chainOfRecord"`
	Body          string     `json:"body"`
	Summary       Optional   `json:"summary"`
	Evidence      Optional   `json:"evidenceRef"`
	ClosureReason Optional   `json:"closureReason"`
	ClosureTarget Optional   `json:"closureTarget"`
	ClaimedAt     *time.Time `json:"claimedAt"`
	Resolution    Optional   `json:"resolution"`
	TargetRepo    Optional   `json:"targetRepo"`
	// gitrig keeps no deadlines, heartbeats or nudges for an item, so these are always null.
	ClosureRequiredAt Optional `json:"closureRequiredAt"`
	LastNudgeAttempt  Optional `json:"lastNudgeAttempt"`
	LastNudgeResult   Optional `json:"lastNudgeResult"`
	LastHeartbeat     Optional `json:"lastHeartbeat"`
}

// MaxChain is the most items that one ticket may have, which ends a loop of hand-offs.
const MaxChain = 50

// NewID returns an id in OpenRig's form.
func NewID(now time.Time) string {
	var random [4]byte
	_, _ = rand.Read(random[:])
	return fmt.Sprintf("qitem-%s-%x", now.UTC().Format("20060102150405"), random)
}

// ChainPath is the file in STATE that lists a ticket's items, oldest first.
func ChainPath(ticketID string) string {
	return "openrig/items/" + ticketID[:1] + "/" + ticketID[1:2] + "/" + ticketID + ".json"
}

// PointerPath is the file in STATE that names an item's ticket.
func PointerPath(id string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("openrig/ids/%x/%x.json", sum[:1], sum[1:12])
}

// Clean returns a new item in its stored form, with the priority of its ticket, or what is wrong with it.
func (i Item) Clean() (Item, int, error) {
	i.Priority = strings.ToLower(cmp.Or(i.Priority, "routine"))
	priority := slices.Index([]string{"critical", "urgent", "routine"}, i.Priority)
	if priority < 0 {
		return i, 0, fault.Invalid.Errorf("--priority %q: use routine, urgent or critical", i.Priority)
	}
	if len(i.ID) > 200 || strings.ContainsAny(i.ID, " \t\r\n") {
		return i, 0, fault.Invalid.Errorf("--id must be one word of at most 200 bytes")
	}
	return i, priority, ticket.CheckText("--body", i.Body)
}

// Title is the title of the item's ticket.
func (i Item) Title() string {
	first, _, _ := strings.Cut(strings.TrimSpace(i.Body), "\n")
	return text.Clip(text.Line(cmp.Or(strings.TrimSpace(string(i.Summary)), first)), 100)
}

// Announcement is how the item reads on its ticket.
func (i Item) Announcement() string {
	said := fmt.Sprintf("Queue item %s, from %s to %s:\n\n%s", i.ID, i.Source, i.Destination, i.Body)
	if i.Evidence != "" {
		said += "\n\nEvidence: " + string(i.Evidence)
	}
	return said
}

// Following returns a ticket's last item as the ticket now makes it. The ticket is the truth, since gitrig's own
// commands and the tick move it too.
func (i Item) Following(t *ticket.Ticket) Item {
	was := i.State
	switch {
	case t.State == ticket.Cancelled && was.Abandoned(), t.State == ticket.Parked && t.Parking.Kind == Waiting:
	case t.State == ticket.Cancelled:
		i.State = Canceled
	case t.State == ticket.Parked:
		i.State, i.BlockedOn = Blocked, cmp.Or(i.BlockedOn, Person)
	case t.State == ticket.Done, t.State == ticket.Landing, t.State == ticket.Review && (t.Seat != i.Destination || !was.Active()):
		i.State = Done
	case t.Seat != i.Destination:
		i.State, i.Destination, i.ClaimedAt = Pending, cmp.Or(t.Seat, i.Destination), nil
	case was != Pending:
		i.State = InProgress
	}
	return i
}

// CheckClosure holds a closing to OpenRig's rule that `done` says what follows.
func CheckClosure(state State, reason, target string) error {
	switch reason {
	case "":
		if state != Done {
			return nil
		}
	case "no-follow-on", "denied", "canceled", "superseded":
		return nil
	case "handed_off_to", "blocked_on", "escalation":
		if target == "" {
			return fault.Invalid.Errorf("--closure-reason %s needs --closure-target", reason)
		}
		return nil
	}
	return fault.Invalid.Errorf("give --closure-reason: no-follow-on, denied or canceled; or, with --closure-target, handed_off_to, blocked_on or escalation")
}

// Person is the address of the operator.
const Person = "human@host"

// IsPerson reports whether an address is one of OpenRig's for people.
func IsPerson(address string) bool {
	name, place, _ := strings.Cut(address, "@")
	return (name == "human" || strings.HasPrefix(name, "human-")) && (place == "host" || place == "kernel")
}

// Book turns addresses into seats and back.
type Book struct {
	Rig  *rig.Rig
	Spec *rig.Spec
	Name string // gitrig's name for the rig, which serves as well as the spec's
}

// IsRig reports whether a name means this rig. No name does too.
func (b Book) IsRig(name string) bool { return name == "" || name == b.Name || name == b.Spec.Name }

// Resolve returns the seat at an address: pod-member@rig, pod-member or pod.member. A person is the operator.
func (b Book) Resolve(address string) (string, error) {
	if IsPerson(address) {
		return rig.Operator, nil
	}
	name, place, _ := strings.Cut(address, "@")
	if !b.IsRig(place) {
		return "", fault.NotFound.Errorf("%q is in another rig, and a seat reaches only its own, %s: `rig whoami` lists the addresses", address, b.Spec.Name)
	}
	for _, m := range b.Spec.Members() {
		if m.LogicalID() == name {
			name = m.Seat
		}
	}
	seat, err := b.Rig.Seat(name)
	return seat.Name, err
}

// Address returns the address of a seat or of the operator.
func (b Book) Address(name string) string {
	if name == rig.Operator {
		return Person
	}
	return b.Spec.Address(name)
}

// Addressed returns an item as it is shown.
func (b Book) Addressed(i Item) Item {
	i.Source, i.Destination = b.Address(i.Source), b.Address(i.Destination)
	if i.HandedOffTo != "" {
		i.HandedOffTo = Optional(b.Address(string(i.HandedOffTo)))
		i.ClosureTarget = i.HandedOffTo
	}
	return i
}
