// Package ticket defines a unit of work and the moves that it may make.
package ticket

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/rig"
)

// State is where a ticket is on its way.
type State string

// The states of a ticket.
const (
	Open      State = "open"
	Building  State = "building"
	Review    State = "review"
	Landing   State = "landing"
	Parked    State = "parked"
	Done      State = "done"
	Cancelled State = "cancelled"
)

// States lists every state, in the order of a ticket's way.
var States = []State{Open, Building, Review, Landing, Done, Parked, Cancelled}

// ParseState reads a state's name in any letter case.
func ParseState(name string) (State, error) {
	if state := State(strings.ToLower(name)); slices.Contains(States, state) {
		return state, nil
	}
	return "", fault.Invalid.Errorf("%q is not a state: use one of %v", name, States)
}

// Ended reports whether nothing more will happen to a ticket in this state.
func (s State) Ended() bool { return s == Done || s == Cancelled }

// Summary is the part of a ticket that lists show and that routing needs.
type Summary struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	State State  `json:"state"`
	// Seat holds the ticket and must act next. From landing on, it is the builder.
	Seat string `json:"seat"`
	// Commit is the submitted commit, and the landed one once the ticket is done.
	Commit   string   `json:"commit,omitempty"`
	Priority int      `json:"priority"`
	Tier     rig.Tier `json:"tier,omitempty"`
	Project  string   `json:"project,omitempty"`
	Wave     string   `json:"wave,omitempty"`
	Author   string   `json:"author"`
	// Waiting lists those of After that are not done.
	Waiting []string `json:"waiting,omitempty"`
	// Claim rises each time the ticket changes hands or its holder has a new job to do on it.
	Claim int `json:"claim,omitempty"`
	// Told is the last claim that its holder has acknowledged.
	Told int `json:"told,omitempty"`
	// Builder is the seat that last built it, to which it returns.
	Builder string `json:"builder,omitempty"`
	// Writers have had a hand in the work, and so may not approve it.
	Writers []string `json:"writers,omitempty"`
	// Returned is why the ticket last came back to building. A submission clears it.
	Returned Cause `json:"returned,omitempty"`
	// Contested has the first paths of its last conflict, until it ends.
	Contested []string `json:"contested,omitempty"`
	// Rejections and Returns count since the ticket was last opened or resumed. A rejection counts in both,
	// and a desk's passing the ticket on is a return.
	Rejections int `json:"rejections,omitempty"`
	Returns    int `json:"returns,omitempty"`
	// Entered is when the ticket came into its state.
	Entered time.Time `json:"entered"`
}

// Ticket is the whole record.
type Ticket struct {
	Summary
	Body   string   `json:"body"`
	After  []string `json:"after,omitempty"`
	Blocks []string `json:"blocks,omitempty"` // the tickets that come after this one
	Links  []string `json:"links,omitempty"`
	// Key makes filing repeatable: there is at most one ticket for each.
	Key string `json:"key,omitempty"`
	// Former lists the seats from which the ticket was taken.
	Former []string `json:"former,omitempty"`
	// SubmittedUnder is the claim that the last submission ended. Unfinished work from before it is out of date.
	SubmittedUnder int `json:"submitted_under,omitempty"`
	// Closing is why the ticket needs no commit.
	Closing  string    `json:"closing,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Parking  *Parking  `json:"parking,omitempty"`
	Notes    []Note    `json:"notes,omitempty"`
	Created  time.Time `json:"created"`
	// Journal holds the numbers of the journal entries about this ticket.
	Journal []int64 `json:"journal"`
}

// Cause is why a ticket came back to building.
type Cause string

// The causes of a return.
const (
	Rejected Cause = "rejected"
	RedGate  Cause = "red-gate"
	Conflict Cause = "conflict"
)

// Approval belongs to one commit.
type Approval struct {
	By     string    `json:"by"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
	// SameProvider records that the reviewer and the builder run on one provider.
	SameProvider bool `json:"same_provider,omitempty"`
}

// Parking is why a ticket waits for the operator, and where it goes on from.
type Parking struct {
	Kind   ParkingKind `json:"kind"`
	Reason string      `json:"reason"`
	From   State       `json:"from"`
	// Until is when a ticket that was set aside for later is due to be looked at, if ever.
	Until time.Time `json:"until,omitzero"`
}

// ParkingKind says what will end a ticket's parking.
type ParkingKind string

// The kinds of parking.
const (
	ForAnswer   ParkingKind = "question" // an answer to its question
	ForApproval ParkingKind = "approval" // the operator's approval of its commit
	ForTriage   ParkingKind = "triage"   // a look at what a stranger wrote
	ForRepair   ParkingKind = "stuck"    // a change to whatever makes it fail
	ForLater    ParkingKind = "later"    // a change of mind: it was set aside before it was imported
	ForOutside  ParkingKind = "outside"  // an event that the rig cannot see
)

// Note is a remark on a ticket. The reason for a return is one too.
type Note struct {
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	Cause Cause     `json:"cause,omitempty"`
	Text  string    `json:"text"`
}

// Check says what keeps a record from being the ticket with this id. One that was committed by hand can hold anything.
func (t *Ticket) Check(id string) error {
	switch {
	case t.ID != id:
		return fmt.Errorf("its id is %q", t.ID)
	case !slices.Contains(States, t.State):
		return fmt.Errorf("%q is not a state", t.State)
	case t.Priority < 0 || t.Priority > LowestPriority:
		return fmt.Errorf("priority %d is out of range", t.Priority)
	case t.State == Parked && (t.Parking == nil || t.Parking.From == Parked || !slices.Contains(States, t.Parking.From)):
		return errors.New(`it is parked, and "parking" does not say from which state`)
	}
	return nil
}

// Ready reports whether the ticket is open and all that it comes after is done.
func (s Summary) Ready() bool { return s.State == Open && len(s.Waiting) == 0 }

// HeldBy reports whether seat is the one to act on the ticket now.
func (s Summary) HeldBy(seat string) bool {
	return seat != "" && s.Seat == seat && (s.State == Building || s.State == Review)
}

// TakesPushesFrom reports whether seat may move the ticket's branch. Its builder may until it lands.
func (s Summary) TakesPushesFrom(seat string) bool {
	return s.Builder == seat && (s.State == Review || s.State == Landing || s.State == Parked) ||
		s.State == Building && s.Seat == seat
}

// BranchPrefix starts the name of each ticket's branch.
const BranchPrefix = "ticket/"

// IsBranch reports whether a branch is named for a ticket.
func IsBranch(name string) bool {
	id, named := strings.CutPrefix(name, BranchPrefix)
	return named && len(id) == IDLength && IsIDPrefix(id)
}

// Branch is the name of the ticket's branch.
func (s Summary) Branch() string { return BranchPrefix + s.ID }
