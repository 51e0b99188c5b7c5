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

// ErrAlready says that a move has been made before. Repeating one is safe and changes nothing.
var ErrAlready = errors.New("already so")

// Actor is who makes a move.
type Actor struct {
	Name string
	Type rig.SeatType // empty for the operator and the rig itself
	// ByOperator is set when the operator acts for a seat.
	ByOperator bool
	// Claim is the claim under which the seat was handed the ticket; 0 if it was handed none.
	Claim int
}

// Directs reports whether the actor may move tickets that it does not hold.
func (a Actor) Directs() bool { return a.Type == "" || a.Type == rig.Planner }

// Where says in words where the ticket is.
func (s Summary) Where() string {
	switch {
	case s.State == Building && s.Seat != "":
		return "being built by " + s.Seat
	case s.State == Review && s.Seat != "":
		return "in review with " + s.Seat
	case s.State == Review:
		return "waiting for review"
	case s.State == Landing && len(s.Waiting) > 0:
		return "approved, and waiting for " + strings.Join(s.Waiting, ", ")
	case s.State == Open && !s.Ready():
		return "waiting for " + strings.Join(s.Waiting, ", ")
	}
	return string(s.State)
}

func (t *Ticket) refuse(format string, args ...any) error {
	return fault.Refused.Errorf("ticket %s is %s: %s", t.ID, t.Where(), fmt.Sprintf(format, args...))
}

// checkHolder refuses anyone but the holder, and the holder too if it acts on an earlier hand-over.
func (t *Ticket) checkHolder(by Actor, verb string) error {
	if !t.HeldBy(by.Name) {
		return t.refuse("%s does not hold it and cannot %s it; see `gitrig why %s`", by.Name, verb, t.ID)
	}
	if by.Claim != 0 && by.Claim != t.Claim {
		return t.refuse("it has changed hands since %s was given it; end this turn and wait to be told again", by.Name)
	}
	return nil
}

func (t *Ticket) checkDirector(by Actor, verb string) error {
	if !by.Directs() {
		return t.refuse("only the operator or a planner may %s it; ask with `gitrig question ask %s`", verb, t.ID)
	}
	return nil
}

// pass starts a new claim: whoever holds the ticket now has yet to be told.
func (t *Ticket) pass(state State, seat string) {
	t.State, t.Seat, t.Parking = state, seat, nil
	t.Claim++
	if state.Ended() {
		t.Contested = nil
	}
	t.Former = slices.DeleteFunc(t.Former, func(name string) bool { return name == seat })
	if state == Building && seat != "" {
		t.Builder, t.Writers = seat, include(t.Writers, seat)
	}
}

func (t *Ticket) takeFromHolder() {
	if t.Seat != "" {
		t.Former = include(t.Former, t.Seat)
	}
}

func include(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Take gives a ticket that no one holds to the actor.
func (t *Ticket) Take(by Actor) error {
	switch {
	case t.HeldBy(by.Name):
		return ErrAlready
	case t.Seat != "" || !t.Ready() && t.State != Building && t.State != Review:
		return t.refuse("it cannot be claimed; `gitrig ticket list --ready` shows what can")
	case t.State != Review && by.Type == rig.Reviewer && !by.ByOperator:
		return t.refuse("%s is a reviewer, and claims only what is in review", by.Name)
	}
	return t.giveTo(by)
}

func (t *Ticket) giveTo(to Actor) error {
	if t.State == Review {
		if err := t.checkReviewer(to); err != nil {
			return err
		}
		t.pass(Review, to.Name)
		return nil
	}
	t.pass(Building, to.Name)
	return nil
}

// Reviews reports whether the actor may give verdicts.
func (a Actor) Reviews() bool { return a.Type == rig.Reviewer || a.Directs() }

func (t *Ticket) checkReviewer(by Actor) error {
	switch {
	case slices.Contains(t.Writers, by.Name):
		return t.refuse("%s worked on it, so another must review it", by.Name)
	case !by.Reviews():
		return t.refuse("%s is not a reviewer; `gitrig desk reviewer %s` names one", by.Name, t.ID)
	}
	return nil
}

// Handoff moves the ticket to another seat, or back to the queue if to has no name.
func (t *Ticket) Handoff(by, to Actor) error {
	if !by.Directs() {
		if err := t.checkHolder(by, "hand off"); err != nil {
			return err
		}
	}
	switch {
	case !t.Ready() && t.State != Building && t.State != Review:
		return t.refuse("only a ticket that is ready, being built or in review can be handed off")
	case t.Seat == to.Name:
		return ErrAlready
	case t.State != Review && to.Type == rig.Reviewer && !by.Directs():
		return t.refuse("%s is a reviewer, and would have to build it: `gitrig ticket submit %s` puts your work up for review", to.Name, t.ID)
	}
	if t.State == Review && to.Name != "" {
		if err := t.checkReviewer(to); err != nil {
			return err
		}
	}
	if !by.Directs() && !by.ByOperator {
		t.Returns++
	}
	t.takeFromHolder()
	switch {
	case to.Name != "":
		return t.giveTo(to)
	case t.State == Review || t.Returned == Conflict:
		t.pass(t.State, "")
	default:
		t.pass(Open, "")
	}
	return nil
}

// Renew starts a new claim for the same holder, who is therefore handed the ticket again.
func (t *Ticket) Renew() { t.pass(t.State, t.Seat) }

// Shelve puts a ticket that is being built back in the queue.
func (t *Ticket) Shelve() { t.pass(Open, "") }

// CheckSubmitter refuses an actor who may not submit the ticket. Its builder may submit anew until it lands.
func (t *Ticket) CheckSubmitter(by Actor) error { return t.checkBuilder(by, "submit") }

func (t *Ticket) checkBuilder(by Actor, verb string) error {
	if (t.State == Review || t.State == Landing) && t.Builder == by.Name {
		return nil
	}
	if t.State != Building {
		return t.refuse("only its builder can %s it, after claiming it", verb)
	}
	return t.checkHolder(by, verb)
}

// Submit puts a commit up for review, voiding any approval of an earlier one.
func (t *Ticket) Submit(by Actor, commit string) error {
	if t.Commit == commit && t.Builder == by.Name && (t.State == Review || t.State == Landing) {
		return ErrAlready
	}
	if err := t.CheckSubmitter(by); err != nil {
		return err
	}
	t.SubmittedUnder = t.Claim
	t.putUp(commit, "")
	return nil
}

func (t *Ticket) putUp(commit, closing string) {
	t.Commit, t.Closing, t.Approval, t.Returned = commit, closing, nil, ""
	t.pass(Review, "")
}

// Close ends a ticket that needs no commit. A desk's close is reviewed first.
func (t *Ticket) Close(by Actor, reason string) error {
	switch {
	case t.Closing == reason && (t.State == Done || t.State == Review && t.Builder == by.Name):
		return ErrAlready
	case t.State.Ended():
		return t.refuse("reopen it first")
	case by.Directs():
		t.takeFromHolder()
		t.Commit, t.Closing, t.Approval = "", reason, nil
		t.pass(Done, t.Builder)
		return nil
	case t.State == Review && t.HeldBy(by.Name):
		return t.refuse("a review ends with `gitrig ticket approve %[1]s` or `gitrig ticket reject %[1]s TEXT`", t.ID)
	case t.Commit != "" && t.Builder == by.Name && (t.State == Review || t.State == Landing):
		return t.refuse("your commit is submitted, and the rig closes the ticket once it has landed: end your turn")
	}
	if err := t.checkBuilder(by, "close"); err != nil {
		return err
	}
	t.putUp("", reason)
	return nil
}

// checkVerdict refuses an actor who may not judge the submission. A seat judges only what it was handed.
func (t *Ticket) checkVerdict(by Actor, verb string) error {
	if t.State != Review {
		return t.refuse("there is nothing to %s", verb)
	}
	if err := t.checkReviewer(by); err != nil {
		return err
	}
	if by.Type == "" || by.ByOperator && t.Seat == "" {
		return nil
	}
	return t.checkHolder(by, verb)
}

// Approve passes the submitted commit on to landing, or confirms a close.
func (t *Ticket) Approve(by Actor, now time.Time) error {
	if t.Approval != nil && t.Approval.By == by.Name && (t.State == Landing || t.State == Done) {
		return ErrAlready
	}
	if err := t.checkVerdict(by, "approve"); err != nil {
		return err
	}
	t.Approval = &Approval{By: by.Name, Commit: t.Commit, At: now}
	if t.Commit == "" {
		t.pass(Done, t.Builder)
	} else {
		t.pass(Landing, t.Builder)
	}
	return nil
}

// Reject returns the submission to its builder. The operator may do so until it has landed.
func (t *Ticket) Reject(by Actor, reason string, now time.Time) error {
	if last, ok := t.LastReturn(); ok && t.Returned == Rejected && last.By == by.Name && last.Text == reason {
		return ErrAlready
	}
	approved := t.State == Landing || t.State == Parked && t.Parking.From == Landing
	if !approved || by.Type != "" {
		if err := t.checkVerdict(by, "reject"); err != nil {
			return err
		}
	}
	t.Return(Note{By: by.Name, At: now, Cause: Rejected, Text: reason})
	return nil
}

// Return sends the ticket back to building for the note's cause. A conflict waits to be routed.
func (t *Ticket) Return(why Note) {
	t.Returned, t.Approval, t.Closing = why.Cause, nil, ""
	t.Notes = append(t.Notes, why)
	t.Returns++
	if why.Cause == Rejected {
		t.Rejections++
	}
	if why.Cause == Conflict {
		t.pass(Building, "")
	} else {
		t.pass(Building, t.Builder)
	}
}

// LastReturn is the note that last sent the ticket back.
func (t *Ticket) LastReturn() (Note, bool) {
	for _, note := range slices.Backward(t.Notes) {
		if note.Cause != "" {
			return note, true
		}
	}
	return Note{}, false
}

// Land records that the target branch has the ticket's work, as commit.
func (t *Ticket) Land(commit string) {
	t.Commit, t.Closing = commit, ""
	t.pass(Done, t.Builder)
}

// Cancel ends the ticket without its work. A seat may cancel what it filed while no one has started it.
func (t *Ticket) Cancel(by Actor) error {
	if t.State != Open || t.Author != by.Name {
		if err := t.checkDirector(by, "cancel"); err != nil {
			return err
		}
	}
	switch t.State {
	case Cancelled:
		return ErrAlready
	case Done:
		return t.refuse("it is too late to cancel; `gitrig ticket revert %s` undoes landed work", t.ID)
	}
	t.takeFromHolder()
	t.Approval = nil
	t.pass(Cancelled, "")
	return nil
}

// Park sets the ticket aside for the operator. Its holder is free for other work, and gets it back on Resume.
func (t *Ticket) Park(kind ParkingKind, reason string) error {
	if t.State.Ended() {
		return t.refuse("reopen it first")
	}
	from := t.State
	if from == Parked {
		from = t.Parking.From
	}
	t.State, t.Parking = Parked, &Parking{Kind: kind, Reason: reason, From: from}
	return nil
}

// Resume puts a parked ticket back where it was, with a new allowance of rounds if it was stuck.
func (t *Ticket) Resume() {
	if t.Parking.Kind == ForRepair {
		t.Rejections, t.Returns = 0, 0
	}
	t.pass(t.Parking.From, t.Seat)
}

// Reopen resumes a parked ticket, or puts an ended one back in the queue.
func (t *Ticket) Reopen(by Actor) error {
	if err := t.checkDirector(by, "reopen"); err != nil {
		return err
	}
	switch t.State {
	case Open:
		return ErrAlready
	case Parked:
		if kind := t.Parking.Kind; by.Type != "" && (kind == ForAnswer || kind == ForApproval) {
			return t.refuse("it waits for the operator's own word, which no seat can give")
		}
		t.Resume()
	case Done, Cancelled:
		if t.State == Done {
			t.Commit, t.SubmittedUnder = "", t.Claim
		}
		t.Closing, t.Approval, t.Returned, t.Rejections, t.Returns = "", nil, "", 0, 0
		t.pass(Open, "")
	default:
		return t.refuse("it is still under way; `gitrig ticket handoff %s` puts it back in the queue", t.ID)
	}
	return nil
}

// CheckWriter refuses a seat from which the ticket was taken.
func (t *Ticket) CheckWriter(by Actor, verb string) error {
	if !by.Directs() && slices.Contains(t.Former, by.Name) {
		return t.checkHolder(by, verb)
	}
	return nil
}

// AddNote appends a remark.
func (t *Ticket) AddNote(by Actor, text string, now time.Time) error {
	if err := t.CheckWriter(by, "add to"); err != nil {
		return err
	}
	if n := len(t.Notes); n > 0 && t.Notes[n-1].By == by.Name && t.Notes[n-1].Text == text {
		return ErrAlready
	}
	notes := slices.Concat(t.Notes, []Note{{By: by.Name, At: now, Text: text}})
	if !notesFit(notes) {
		return t.refuse("it has reached the limit of %d notes or %d MiB of them; go on in a new ticket", MaxNotes, MaxNotesText>>20)
	}
	t.Notes = notes
	return nil
}

func notesFit(notes []Note) bool {
	size := 0
	for _, note := range notes {
		size += len(note.Text)
	}
	return len(notes) <= MaxNotes && size <= MaxNotesText
}

// CheckEditor refuses a desk that would change the request by which its own work is judged.
func (t *Ticket) CheckEditor(by Actor) error {
	if t.State == Open && t.Author == by.Name {
		return nil
	}
	return t.checkDirector(by, "edit")
}
