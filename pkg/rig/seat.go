// Package rig reads, checks and edits a rig's own files: its seats, settings, agents and skills.
package rig

import (
	"cmp"
	"slices"
	"strings"
)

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

// Choices lists the types.
func (SeatType) Choices() []string { return names(Planner, Builder, Reviewer, Integrator, Other) }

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

// Choices lists the tiers.
func (Tier) Choices() []string { return names(Tiers...) }

// Provider names the kind of agent in a seat.
type Provider string

// The providers.
const (
	Claude  Provider = "claude"
	Codex   Provider = "codex"
	Command Provider = "command"
	Managed Provider = "managed"
	// Shell is a terminal for people. It takes no mail and no tickets, and nothing is ever typed into it.
	Shell Provider = "shell"
	// NoProvider marks a disabled seat whose agent gitrig cannot run.
	NoProvider Provider = "none"
)

// Choices lists the providers.
func (Provider) Choices() []string { return names(Claude, Codex, Command, Managed, Shell, NoProvider) }

func names[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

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
	// Disabled says why the seat cannot run. Such a seat is never started and gets no ticket.
	Disabled string `json:"disabled,omitempty"`
}

// OwnedBy is the user whose environments the seat may have.
func (s Seat) OwnedBy() string { return cmp.Or(s.Owner, Operator) }

func (s Seat) isPlannerCalled(word string) bool {
	return s.Type == Planner && slices.Contains(strings.Split(strings.ToLower(s.Name), "-"), word)
}
