package ledger

import (
	"fmt"
	"time"

	"gitrig/pkg/journal"
)

// HoldKind is one of the operator's ways to stop the whole rig.
type HoldKind string

// Under either hold no ticket is handed over and no landing starts. A pause also holds back mail,
// and so does a drain that is past its deadline.
const (
	Pause HoldKind = "pause"
	Drain HoldKind = "drain"
)

// Hold stands in STATE, so it outlives any restart.
type Hold struct {
	Kind   HoldKind  `json:"kind"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	// Deadline is when a drain stops waiting for seats to save their own work.
	Deadline time.Time `json:"deadline,omitzero"`
}

// String says what the hold is and what lifts it.
func (h Hold) String() string {
	if h.Kind == Pause {
		return "the rig is paused, until `gitrig resume`"
	}
	return fmt.Sprintf("the rig is draining (%s), until `gitrig drain end`", h.Reason)
}

// Overdue reports whether the hold has a deadline that has passed.
func (h Hold) Overdue(now time.Time) bool { return !h.Deadline.IsZero() && !now.Before(h.Deadline) }

// HoldsMail reports whether no seat may start a turn for any reason. A nil hold holds nothing.
func (h *Hold) HoldsMail(now time.Time) bool { return h != nil && (h.Kind == Pause || h.Overdue(now)) }

func (k HoldKind) path() string { return "holds/" + string(k) + ".json" }

// Hold returns the hold of a kind, or nil.
func (v View) Hold(kind HoldKind) (*Hold, error) {
	hold, stands, err := Get[Hold](v, kind.path())
	if !stands {
		return nil, err
	}
	return &hold, nil
}

// Held returns the strictest hold that stands, or nil.
func (v View) Held() (*Hold, error) {
	if hold, err := v.Hold(Pause); hold != nil || err != nil {
		return hold, err
	}
	return v.Hold(Drain)
}

// SetHold stores a hold, and reports false if one of its kind already stood.
func (c *Change) SetHold(hold Hold) bool {
	standing, err := c.Hold(hold.Kind)
	if c.fail(err); standing != nil {
		return false
	}
	hold.Since = c.Now
	c.Put(hold.Kind.path(), hold)
	c.Log(journal.Entry{Kind: journal.HoldSet, Text: hold.String(), Data: map[string]string{"kind": string(hold.Kind)}})
	return true
}

// ExpireHold brings a standing hold's deadline forward to now.
func (c *Change) ExpireHold(hold Hold) {
	hold.Deadline = c.Now
	c.Put(hold.Kind.path(), hold)
	c.Log(journal.Entry{Kind: journal.HoldSet, Text: "the deadline is now", Data: map[string]string{"kind": string(hold.Kind)}})
}

// LiftHold removes a hold, and reports false if none stood.
func (c *Change) LiftHold(kind HoldKind) bool {
	standing, err := c.Hold(kind)
	if c.fail(err); standing == nil {
		return false
	}
	c.Delete(kind.path())
	c.Log(journal.Entry{Kind: journal.HoldLifted, Text: string(kind), Data: map[string]string{"kind": string(kind)}})
	return true
}
