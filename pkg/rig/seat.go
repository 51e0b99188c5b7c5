// Package rig reads, checks and edits a rig's own files: its seats, settings, agents and skills.
package rig

// SeatType is a seat's job.
type SeatType string

// The types of seat.
const (
	Planner    SeatType = "planner"
	Builder    SeatType = "builder"
	Reviewer   SeatType = "reviewer"
	Integrator SeatType = "integrator"
	Other      SeatType = "other"
)

// IsDesk reports whether the tick hands tickets to seats of this type.
func (t SeatType) IsDesk() bool { return t == Builder || t == Reviewer || t == Integrator }

// Tier is how much a seat can take on, or how much a ticket needs.
type Tier string

// The tiers.
const (
	Light    Tier = "light"
	Standard Tier = "standard"
	Heavy    Tier = "heavy"
)

// Tiers lists the tiers from the lightest.
var Tiers = []Tier{Light, Standard, Heavy}

// Provider names the kind of agent in a seat.
type Provider string

// The providers.
const (
	Claude  Provider = "claude"
	Codex   Provider = "codex"
	Command Provider = "command"
)

// Operator is the actor and owner name of the person who runs the rig.
const Operator = "operator"

// Seat is one row of seats.json.
type Seat struct {
	Name        string            `json:"name"`
	Type        SeatType          `json:"type"`
	Tier        Tier              `json:"tier"`
	Provider    Provider          `json:"provider"`
	Model       string            `json:"model,omitempty"`
	Command     []string          `json:"command,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Owner       string            `json:"owner,omitempty"`
}
