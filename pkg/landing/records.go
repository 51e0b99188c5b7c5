package landing

import (
	"crypto/sha256"
	"fmt"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// The train's events.
const (
	// GateRan is one run of a gate. Its Data has project, commit, verdict, seconds, log, environment and tickets.
	GateRan journal.Kind = "gate.ran"
	// TicketGated repeats a run in the story of each ticket that it covered, with the same Data.
	TicketGated journal.Kind = "ticket.gated"
	// GateFlaked is a pass on a tree that had just failed. Its Data describes the failed run.
	GateFlaked    journal.Kind = "gate.flaked"
	TargetRed     journal.Kind = "target.red"
	TargetGreen   journal.Kind = "target.green"
	PushBegun     journal.Kind = "landing.pushing"
	RetryAsked    journal.Kind = "landing.retry"
	PathsApproved journal.Kind = "ticket.paths-approved"
	PullPublished journal.Kind = "ticket.pull-request"
	RevertFiled   journal.Kind = "ticket.reverted"
	WaveReviewed  journal.Kind = "wave.review"
)

// The train's notices. The subject of each is a project, followed for NoticeLost by the tip that was lost.
const (
	NoticeRedTarget notice.Kind = "red-target"
	NoticeRefused   notice.Kind = "push-refused"
	NoticeStalled   notice.Kind = "landing-stalled"
	NoticeLost      notice.Kind = "landed-work-lost"
)

// Verdict is how a gate run ended.
type Verdict string

// The verdicts. All but Passed are failures.
const (
	Passed      Verdict = "passed"
	Failed      Verdict = "failed"
	TimedOut    Verdict = "timed-out"
	SetupFailed Verdict = "setup-failed"
	// NoCommand is the shell's word that the gate or the set-up names a program that it cannot find or run.
	NoCommand Verdict = "no-command"
)

// GateRun is one run of a gate on one commit.
type GateRun struct {
	Commit  string    `json:"commit"`
	Tree    string    `json:"tree,omitempty"`
	Gate    string    `json:"gate,omitempty"`
	Verdict Verdict   `json:"verdict,omitempty"` // empty while it runs
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Log     string    `json:"log"`
	// Environment is the one that it was confined to, if any.
	Environment string `json:"environment,omitempty"`
	// Tickets are those stacked in the commit. There are none in a run on the target itself.
	Tickets []string `json:"tickets,omitempty"`
	// Crowded is set if another of the project's gates ran beside it.
	Crowded bool `json:"crowded,omitempty"`
}

// history is the latest runs of one gate on one tree in one environment, oldest first.
type history struct {
	Runs []GateRun `json:"runs"`
}

const keptRuns = 6

func (h history) last() GateRun {
	if len(h.Runs) == 0 {
		return GateRun{}
	}
	return h.Runs[len(h.Runs)-1]
}

// failuresSince returns the runs that started from then on and that no pass has followed.
func (h history) failuresSince(then time.Time) []GateRun {
	i := len(h.Runs)
	for i > 0 && h.Runs[i-1].Verdict != Passed && !h.Runs[i-1].Started.Before(then) {
		i--
	}
	return h.Runs[i:]
}

// Receipt is the proof of how a ticket's commits came to be on the target.
type Receipt struct {
	Ticket  string `json:"ticket"`
	Project string `json:"project"`
	// Reviewed is the submitted commit, which Reviewer approved.
	Reviewed string `json:"reviewed"`
	Reviewer string `json:"reviewer"`
	// Base is the commit that the ticket's own Commits follow on the target.
	Base    string   `json:"base"`
	Commits []string `json:"commits"`
	// Pushed is where the rig moved the target with this ticket and the rest of its batch.
	Pushed string `json:"pushed,omitempty"`
	// Gate is the run that passed on that tree, or on the pull request's.
	Gate GateRun `json:"gate"`
	// PullRequest is the address of the pull request by which it landed, if it did.
	PullRequest string `json:"pull_request,omitempty"`
	// Amended is the pull request's last commit, if someone else added it.
	Amended string    `json:"amended,omitempty"`
	Landed  time.Time `json:"landed,omitzero"`
}

// Tip is the last of the ticket's commits.
func (r Receipt) Tip() string { return r.Commits[len(r.Commits)-1] }

// standing is what a project's train must not forget in a restart.
type standing struct {
	// Pushes were begun, and the target has not shown yet whether they arrived.
	Pushes  []push       `json:"pushes,omitempty"`
	Red     *RedTarget   `json:"red,omitempty"`
	Refusal *PushRefusal `json:"refusal,omitempty"`
	Recent  outcomes     `json:"recent,omitempty"`
	// Blamed is when a ticket was last returned for failing the gate.
	Blamed time.Time `json:"blamed,omitzero"`
	// Flaked is when a tree last failed and then passed.
	Flaked time.Time `json:"flaked,omitzero"`
	// Doubted is the time before which no failure counts any more.
	Doubted time.Time `json:"doubted,omitzero"`
	// Origin is where the target was before the first landing.
	Origin string `json:"origin,omitempty"`
	// Last is where it was after the latest, or after the latest rewrite of its history.
	Last   string `json:"last,omitempty"`
	Flakes int    `json:"flakes,omitempty"`
}

// push is one attempt to move the target from Base to Tip.
type push struct {
	Base     string    `json:"base"`
	Tip      string    `json:"tip"`
	Receipts []Receipt `json:"receipts"`
}

func standingPath(project string) string { return "landing/projects/" + project + ".json" }

func readStanding(v ledger.View, project string) (standing, error) {
	s, _, err := ledger.Get[standing](v, standingPath(project))
	s.Blamed, s.Doubted = clock.Past(s.Blamed), clock.Past(s.Doubted)
	if s.Refusal != nil && clock.Past(s.Refusal.Since).IsZero() {
		s.Refusal.Since, s.Refusal.Retry = clock.Now(), time.Time{}
	}
	return s, err
}

// amend changes a project's standing within a change.
func amend(c *ledger.Change, project string, edit func(*standing) error) error {
	s, err := readStanding(c.View, project)
	if err != nil {
		return err
	}
	if err := edit(&s); err != nil {
		return err
	}
	c.Put(standingPath(project), s)
	return nil
}

// fanned spreads the records of a kind that grows without end over small directories.
func fanned(kind, name string) string {
	return fmt.Sprintf("landing/%s/%s/%s/%s.json", kind, name[:1], name[1:2], name)
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Receipts returns a ticket's receipts, oldest first. It has several only if it was reopened.
func Receipts(v ledger.View, ticketID string) ([]Receipt, error) {
	if len(ticketID) != ticket.IDLength || !ticket.IsIDPrefix(ticketID) {
		return nil, nil
	}
	receipts, _, err := ledger.Get[[]Receipt](v, fanned("receipts", ticketID))
	return receipts, err
}
