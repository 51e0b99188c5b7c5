// Package seat looks after what belongs to one seat: its record, its variables, its clones and its pane.
package seat

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// Cause says what a seat's time is spent on.
type Cause string

// The causes. A stopped seat has none.
const (
	Working     Cause = "working"
	NoWork      Cause = "idle"
	ForQuota    Cause = "quota"
	ForOperator Cause = "operator"
	ForGate     Cause = "gate"
	ForHost     Cause = "host"
	Crashed     Cause = "crash"
)

// Record is what the tick knows of a seat. It changes too fast to commit, and outlives the tick in a plain file.
type Record struct {
	State  provider.State `json:"state"`
	Reason string         `json:"reason,omitempty"`
	Cause  Cause          `json:"cause,omitempty"`
	Since  time.Time      `json:"since"` // when State last changed
	// Ticket is the one that the seat is on.
	Ticket string `json:"ticket,omitempty"`
	// Agent is the provider's last report.
	Agent provider.Status `json:"agent"`
	// Launch is nil while nothing runs in the seat.
	Launch *Launch `json:"launch,omitempty"`
	// Pending names what an install has changed since the launch.
	Pending string `json:"pending,omitempty"`
	// Model is the last that its agent reported.
	Model Model `json:"model,omitzero"`

	// Row, Brief and Cell are what the seat was last launched with.
	Row   rig.Seat `json:"row,omitzero"`
	Brief string   `json:"brief,omitempty"`
	Cell  string   `json:"cell,omitempty"`
	// Session is what the next launch resumes, in the clone of Project.
	Session string `json:"session,omitempty"`
	Project string `json:"project,omitempty"`
	// Node is the machine that has the session and the clones.
	Node Node `json:"node,omitzero"`
	// Rebrief is set while the agent needs to be told again of the ticket that it holds.
	Rebrief bool `json:"rebrief,omitempty"`
	// Carried is the number of the last mail that went with a hand-over.
	Carried int64 `json:"carried,omitempty"`

	// Crashes counts deaths in a row; MailFailures counts failed attempts at one piece of mail, and Failures at one
	// other message; Reminders counts those about one claim.
	Crashes      Tries `json:"crashes,omitzero"`
	MailFailures Tries `json:"mail_failures,omitzero"`
	Failures     Tries `json:"failures,omitzero"`
	Reminders    Tries `json:"reminders,omitzero"`

	// Away, Tight and LastGiven are how routing last saw the seat.
	Away      bool      `json:"away,omitempty"`
	Tight     bool      `json:"tight,omitempty"`
	LastGiven time.Time `json:"last_given,omitzero"`
}

// Model is what a seat's row asked for, which may be an alias or nothing, and what the agent made of it.
type Model struct {
	Asked string `json:"asked,omitempty"`
	Got   string `json:"got"`
}

// Launch is one start of a seat's agent.
type Launch struct {
	Mark   proc.Mark `json:"mark"`
	At     time.Time `json:"at"`
	Pane   string    `json:"pane,omitempty"`
	Runner proc.ID   `json:"runner,omitzero"`
	// Remote is set for a launch on a node, which has no Runner here.
	Remote bool `json:"remote,omitempty"`
	// Over is set once its runner has gone, or is no longer wanted.
	Over bool `json:"over,omitempty"`
	// Resumed is set if it went on with an earlier session.
	Resumed bool `json:"resumed,omitempty"`
	// Greeted counts the start-up messages that it has taken.
	Greeted int `json:"greeted,omitempty"`
}

// Tries counts attempts at one thing.
type Tries struct {
	Of      string    `json:"of,omitempty"`
	Count   int       `json:"count"`
	Excused int       `json:"excused,omitempty"` // those of Count that the machine or the account made fail
	Last    time.Time `json:"last"`
	Reason  string    `json:"reason,omitempty"` // why the last one failed
}

// On returns the tries at a thing, which are none if those counted were at another.
func (t Tries) On(thing string) Tries {
	if t.Of != thing {
		return Tries{Of: thing}
	}
	return t
}

// Again counts one more try.
func (t Tries) Again(now time.Time, reason string) Tries {
	t.Count, t.Last, t.Reason = t.Count+1, now, reason
	return t
}

// Family is every process of the launch.
func (l *Launch) Family() proc.Family {
	return proc.Family{Roots: []proc.ID{l.Runner}, Marks: []proc.Mark{l.Mark}}
}

// RecordsDir holds a file for each seat. Watch it to learn of changes.
func RecordsDir(h home.Rig) string { return h.Facts("seats") }

func recordPath(h home.Rig, name string) string { return h.Facts("seats", name+".json") }

// Load returns a seat's record. One that is missing, or that a power cut emptied, reads as a stopped seat.
func Load(h home.Rig, name string) Record {
	record, err := files.ReadJSON[Record](recordPath(h, name))
	if err != nil {
		return Record{State: provider.Stopped}
	}
	return record
}

// Store writes a seat's record. Only the tick does so while it runs.
func Store(h home.Rig, name string, record Record) error {
	return files.WriteJSON(recordPath(h, name), record)
}

// Recorded lists the seats that have a record, those no longer in the table too.
func Recorded(h home.Rig) []string { return stems(RecordsDir(h)) }

// Forget removes the record of a seat that has left the table.
func Forget(h home.Rig, name string) error { return os.RemoveAll(recordPath(h, name)) }

// Running reports whether a seat's pane has a living process.
func Running(h home.Rig, name string) bool { return Load(h, name).Launch.Running() }

// Shift is a change in what a seat's time is spent on.
type Shift struct {
	Time  time.Time      `json:"time"`
	Seat  string         `json:"seat"`
	State provider.State `json:"state"`
	Cause Cause          `json:"cause,omitempty"`
}

// ShiftsDir holds a file of shifts for each day, DATE.jsonl.
func ShiftsDir(h home.Rig) string { return h.Facts("shifts") }

// Append adds the shift to its day's file.
func (s Shift) Append(h home.Rig) error { return AppendDaily(ShiftsDir(h), s.Time, s) }

// AppendDaily adds a line of JSON to dir's file for a day.
func AppendDaily(dir string, day time.Time, line any) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := fmt.Sprintf("%s/%s.jsonl", dir, day.Format(time.DateOnly))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(line), file.Close())
}
