// Package provider is the contract between a seat and the agent program that sits in it.
package provider

import (
	"context"
	"time"
)

// State is what a seat is doing.
type State string

// The states of a seat. A provider reports all but Dead and Stopped, which only its supervisor can know.
const (
	Starting  State = "starting"
	Idle      State = "idle"
	Busy      State = "busy"
	Asking    State = "asking"
	Limited   State = "limited"
	LoggedOut State = "logged-out"
	Dead      State = "dead"
	Stopped   State = "stopped"
	Unknown   State = "unknown"
)

// Provider drives one kind of agent.
type Provider interface {
	// Version returns the installed program's version, or an error that says how to install it.
	Version(ctx context.Context) (string, error)
	// Run starts the agent on this process's terminal and returns when it has exited or ctx ends.
	// It hands over each message from mail in turn, and calls report with the whole status whenever any of it changes.
	Run(ctx context.Context, launch Launch, mail <-chan Message, report func(Status)) error
}

// Launch is all that an agent needs to start.
type Launch struct {
	Seat      string
	Dir       string   // the clone to start in
	AgentDir  string   // the seat's own directory for the agent's settings and sessions
	Binary    string   // gitrig, for hooks
	Model     string   // empty for the agent's default
	Command   []string // the program of a command seat
	Guidance  string   // the culture and the role, as one text
	Skills    []Skill
	Subagents []Subagent // only Claude Code has them
	Session   string     // the session to resume; empty starts a blank one
	Writable  []string   // directories outside Dir that the agent's own guard must let it write
	Readable  []string   // directories outside Dir that it must be able to read without asking
	Allowed   []string   // the project's own commands (gate, set-up, suites), which must run without asking
	Confined  bool       // our sandbox holds the agent, so its own guard is off
	Terminal  Terminal
}

// Skill is a directory that holds a SKILL.md.
type Skill struct {
	Name string
	Dir  string
	// Text, if set, is its SKILL.md as the agents need it: UTF-8, with the front matter at the first byte.
	Text string
}

// Subagent is a helper that the agent may start, defined by a Markdown text with front matter.
type Subagent struct {
	Name       string
	Definition string
}

// Terminal is the seat's own pane.
type Terminal interface {
	Screen(ctx context.Context) (Screen, error)
	// Paste enters text as one bracketed paste and presses Enter.
	Paste(ctx context.Context, text string) error
}

// Screen is what a pane shows.
type Screen struct {
	Text    string `json:"text"`
	CursorX int    `json:"cursor_x"`
	CursorY int    `json:"cursor_y"`
}

// Message is one piece of mail. The next is offered only after this one is acknowledged or has failed.
type Message struct {
	ID   string `json:"id"`
	From string `json:"from"`
	Text string `json:"text"`
	// Dir is the clone that the message is about, if not the one that the agent started in.
	Dir string `json:"dir,omitempty"`
	// Ticket is set when the message hands over a ticket.
	Ticket string `json:"ticket,omitempty"`
}

// Status is all that is known of a running agent.
type Status struct {
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"` // the dialog, the error or the evidence, with the remedy
	// Background is set while the agent is Busy only with commands that its last turn left running.
	Background bool `json:"background,omitempty"`
	// Acknowledged is the id of the last message that the agent took. A status that first carries an id
	// says Idle only if the turn for that message is already over.
	Acknowledged string `json:"acknowledged,omitempty"`
	// Failure describes the last message that the agent did not take.
	Failure *Failure `json:"failure,omitempty"`
	// Session is set once there is a session that Launch.Session can resume.
	Session string `json:"session,omitempty"`
	// Blank says that a session was to be resumed, and the agent started without it.
	Blank bool `json:"blank,omitempty"`
	// Compactions counts the times that the conversation was compacted or cleared since the launch.
	Compactions int    `json:"compactions,omitempty"`
	Limit       *Limit `json:"limit,omitempty"` // set while Limited
	Gauges      Gauges `json:"gauges,omitzero"`
}

// Failure is an attempt at delivery that ended without an acknowledgement.
type Failure struct {
	Message string    `json:"message"`
	Reason  string    `json:"reason"`
	At      time.Time `json:"at"`
}

// LimitKind tells apart the limits that look alike.
type LimitKind string

// The kinds of limit.
const (
	Throttled LimitKind = "throttled" // retry soon
	Spent     LimitKind = "spent"     // wait for the reset
	NoCredit  LimitKind = "no-credit" // only the operator can lift it
)

// Limit is why the model's provider refused a turn.
type Limit struct {
	Kind   LimitKind `json:"kind"`
	At     time.Time `json:"at"`
	Resets time.Time `json:"resets,omitzero"`
}

// Gauges are an agent's readings. A zero field is unknown.
type Gauges struct {
	Version       string `json:"version,omitempty"`
	Model         string `json:"model,omitempty"`
	Billing       string `json:"billing,omitempty"` // "subscription", "api-key" or "custom"
	ContextTokens int64  `json:"context_tokens,omitempty"`
	ContextWindow int64  `json:"context_window,omitempty"`
	// Tokens is the use since this launch, as [Tokens] weighs it. Each response counts once.
	Tokens  int64    `json:"tokens,omitempty"`
	Windows []Window `json:"windows,omitempty"`
}

// Window is one reading of an account's allowance. Its length identifies it.
type Window struct {
	Minutes     int       `json:"minutes"`
	UsedPercent float64   `json:"used_percent"`
	Resets      time.Time `json:"resets,omitzero"`
	ReadAt      time.Time `json:"read_at"` // when the model's provider said so
}
