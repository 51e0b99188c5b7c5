package cluster

import (
	"encoding/json"
	"time"

	"gitrig/pkg/door"
	"gitrig/pkg/landing"
	"gitrig/pkg/mirror"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// RunCommand is the verb of `gitrig node` that each job runs.
const RunCommand = "run"

// Orders is all that a job is given. It, Envelope, Greeting and BinaryVerb are read by whichever gitrig a node has
// installed, so their fields must keep their meaning. All else passes between two copies of one build.
type Orders struct {
	Door door.Remote `json:"door"`
	Rig  string      `json:"rig"`
	// Slot names the job's home on its node, which the next job with that slot finds as it was left.
	Slot string `json:"slot"`
	Seat string `json:"seat,omitempty"` // empty for a gate
}

// Envelope is the body of each knock from a node.
type Envelope struct {
	Allocation string          `json:"allocation"`
	Body       json.RawMessage `json:"body"`
}

// What a node asks at the rig's door. Any other verb goes on to the seat's own door, or to whoever waits for the gate.
const (
	// HelloVerb gets a Greeting.
	HelloVerb = "node-hello"
	// BinaryVerb gets the size of the rig's gitrig, and then its bytes.
	BinaryVerb = "node-binary"
	// NewsVerb gets News.
	NewsVerb = "node-news"
	// FetchVerb names a Source, and is then joined to git's upload-pack.
	FetchVerb = "node-fetch"
	// KeepVerb sends Keep and then a pack, and gets a second answer once the mirror has it.
	KeepVerb = "node-keep"
	// AsideVerb sends an Aside, for the journal.
	AsideVerb = "node-aside"
	// BlockedVerb sends the notice of a host that the seat's environment blocked.
	BlockedVerb = "node-blocked"
	// GateVerb gets a Gate.
	GateVerb = "node-gate"
	// ProgressVerb sends Progress. Each is a call of its own, so a gate outlasts a restart of the tick.
	ProgressVerb = "node-progress"
)

// Greeting says which gitrig the rig runs.
type Greeting struct {
	Build    string `json:"build"`
	Platform string `json:"platform"`
}

// Source is a repository that a node copies: one of these two, or a project's name.
type Source string

// The rig's own repositories. No project can have such a name.
const (
	Live  Source = "+live"
	State Source = "+state"
)

// News lets a node tell which of its copies are behind.
type News struct {
	// Versions has a value for each source that the job may read, which changes when the source does.
	Versions map[Source]string `json:"versions"`
	// Targets has each project's target branch.
	Targets map[string]mirror.Target `json:"targets"`
	// Facts has the files under STATE/facts from which commands report.
	Facts map[string][]byte `json:"facts,omitempty"`
	// LivePath is where LIVE is on the rig's own machine.
	LivePath string `json:"live_path"`
}

// Keep names the refs to make in a project's mirror.
type Keep struct {
	Project string            `json:"project"`
	Refs    map[string]string `json:"refs"`
}

// Aside says where on its node a seat's damaged clone has gone.
type Aside struct {
	Project string `json:"project"`
	Note    string `json:"note"`
}

// Gate is a landing.Job as it travels.
type Gate struct {
	Project  string
	Settings rig.Project
	Target   mirror.Target
	Commit   string
	Command  string
	Seat     rig.Seat
	Limit    time.Duration
}

// SilencePatience is how long a gate's node and whoever waits for it go on without a word from each other.
const SilencePatience = 5 * time.Minute

// Progress is a gate's new output, if it has any, and at the last how it ended.
type Progress struct {
	// Number counts from 1, so that one that is sent again is taken once.
	Number  int             `json:"number"`
	Output  []byte          `json:"output,omitempty"`
	Verdict landing.Verdict `json:"verdict,omitempty"`
	Error   string          `json:"error,omitempty"`
}

// What the rig asks of a seat's node, with an Errand.
const (
	ReadyVerb   = "ready"
	PrepareVerb = "prepare"
	EndVerb     = "end"
	SaveVerb    = "save"
	UnsavedVerb = "unsaved"
)

// Errand holds the arguments of those calls.
type Errand struct {
	Row     rig.Seat       `json:"row,omitzero"`
	Project string         `json:"project,omitempty"`
	Mark    proc.Mark      `json:"mark,omitempty"`
	Grace   time.Duration  `json:"grace,omitempty"`
	Ticket  *ticket.Ticket `json:"ticket,omitempty"`
	Target  mirror.Target  `json:"target,omitzero"`
}
