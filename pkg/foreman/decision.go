package foreman

import (
	"encoding/json"
	"fmt"
	"time"

	"gitrig/pkg/provider"
)

// Cause names the rule that holds work back.
type Cause string

// The causes of a hold.
const (
	Operator  Cause = "operator" // a pause or a drain
	Throttled       = Cause(provider.Throttled)
	Spent           = Cause(provider.Spent)
	NoCredit        = Cause(provider.NoCredit)
	LoggedOut Cause = "logged-out"
	Reserve   Cause = "reserve"
	Pace      Cause = "pace"
	NoReading Cause = "no-reading"
	Stagger   Cause = "stagger"
	DayTokens Cause = "day-tokens"
	Reviews   Cause = "reviews"
	Load      Cause = "load"
	Memory    Cause = "memory"
	Disk      Cause = "disk"
)

// Decision is GO, which is the zero value, or a HOLD.
type Decision struct {
	Cause   Cause  `json:"cause,omitempty"`
	Account string `json:"account,omitempty"` // empty for a hold on the whole rig
	Reason  string `json:"reason,omitempty"`
	// Lifts says in words what ends the hold. Until is the time, if it is known.
	Lifts string    `json:"lifts,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Override is the setting or the command that ends it sooner.
	Override string `json:"override,omitempty"`
}

// Subject is what makes two holds the same one, however their figures and times drift.
type Subject struct {
	Cause   Cause  `json:"cause"`
	Account string `json:"account,omitempty"`
}

// String names the hold in a few words.
func (s Subject) String() string {
	if s.Account == "" {
		return fmt.Sprintf("the %s hold", s.Cause)
	}
	return fmt.Sprintf("the %s hold on %s", s.Cause, s.Account)
}

// Subject returns the hold's subject.
func (d Decision) Subject() Subject { return Subject{Cause: d.Cause, Account: d.Account} }

// NeedsOperator reports whether waiting will not end a hold with this cause.
func (c Cause) NeedsOperator() bool { return c == LoggedOut || c == NoCredit }

// Go reports whether the work may start.
func (d Decision) Go() bool { return d.Cause == "" }

// Why is the whole of a hold in one sentence, and is empty for GO. It does not change as time passes.
func (d Decision) Why() string {
	switch {
	case d.Go():
		return ""
	case d.Lifts == "":
		return d.Reason
	}
	return fmt.Sprintf("%s; lifts %s (override: %s)", d.Reason, d.Lifts, d.Override)
}

// String is "GO", or "HOLD" and why.
func (d Decision) String() string {
	if d.Go() {
		return "GO"
	}
	return "HOLD " + d.Why()
}

// MarshalJSON adds the verdict, for scripts.
func (d Decision) MarshalJSON() ([]byte, error) {
	type fields Decision
	return json.Marshal(struct {
		Go bool `json:"go"`
		fields
	}{d.Go(), fields(d)})
}

// longHold is the wait beyond which work is better given to another account.
const longHold = 20 * time.Minute

// Long reports whether work should not wait for this account's hold to lift.
func (d Decision) Long(now time.Time) bool {
	return d.Account != "" && (d.Cause.NeedsOperator() || d.Until.Sub(now) > longHold)
}

// When writes a time for a person in now's zone, with its date unless it is today.
func When(t, now time.Time) string {
	if t = t.In(now.Location()); t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("Mon 2 Jan 15:04")
}
