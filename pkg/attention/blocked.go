package attention

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// CauseKind is the sort of thing that holds work up.
type CauseKind string

// The kinds of cause. Only the first has a ticket's id.
const (
	ByTicket    CauseKind = "ticket"
	ByCondition CauseKind = "condition"
	ByCycle     CauseKind = "cycle"
)

// Cause is one underlying reason why work waits. It is drawn from recorded links alone.
type Cause struct {
	Key    string    `json:"key"`
	Kind   CauseKind `json:"kind"`
	Ticket string    `json:"ticket,omitempty"`
	Title  string    `json:"title"`
	// Status says what is on record about it. It says that a seat has the work only if that seat has acknowledged it.
	Status string `json:"status"`
	Owner  string `json:"owner,omitempty"`
	Author string `json:"author,omitempty"`
	// Direct counts the tickets that wait for the cause itself, and Indirect those that wait behind them.
	Direct   int `json:"direct"`
	Indirect int `json:"indirect"`
	// Changed is its last change of state, note or question. Mail and reminders do not count.
	Changed time.Time `json:"changed,omitzero"`

	node    int32
	members []int32 // of a cycle
}

// Affected is a ticket that a cause holds up.
type Affected struct {
	ticket.Summary
	// Via is the ticket that it waits behind. It is empty for one that waits for the cause itself.
	Via string `json:"via,omitempty"`
}

// Affected lists all that a cause holds up, nearest first.
func (in *Inbox) Affected(cause Cause) []Affected {
	var affected []Affected
	for _, member := range cause.members {
		affected = append(affected, Affected{Summary: in.graph.summary(member)})
	}
	starts := cause.members
	if starts == nil {
		starts = []int32{cause.node}
	}
	in.graph.spread(starts, func(at, via int32) {
		a := Affected{Summary: in.graph.summary(at)}
		if via != cause.node || cause.Kind == ByCycle {
			a.Via = in.graph.nodes[via].id
		}
		affected = append(affected, a)
	})
	return affected
}

// Search returns the causes whose title, status or owner holds the words, or that hold up a ticket whose
// id, title or people do. Letter case does not matter.
func (in *Inbox) Search(words string) []Cause {
	words = strings.ToLower(strings.TrimSpace(words))
	if words == "" {
		return in.Blocked
	}
	// Each group comes after all that it holds up, so one sweep carries a match back to its causes.
	matched, texts := make([]bool, len(in.graph.nodes)), in.searchable()
	for _, at := range in.order {
		group := in.group[at]
		matched[group] = matched[group] || strings.Contains(texts[at], words) ||
			slices.ContainsFunc(in.graph.nodes[at].holds, func(next int32) bool { return matched[in.group[next]] })
	}
	var found []Cause
	for _, cause := range in.Blocked {
		if matched[in.group[cause.node]] || strings.Contains(strings.ToLower(cause.Title+"\n"+cause.Status+"\n"+cause.Owner), words) {
			found = append(found, cause)
		}
	}
	return found
}

func (g *graph) searchable() []string {
	texts := make([]string, len(g.nodes))
	for at := range g.nodes {
		t := g.summary(int32(at))
		texts[at] = strings.ToLower(t.ID + "\n" + t.Title + "\n" + t.Seat + "\n" + t.Author)
	}
	return texts
}

// causes adds the tickets and cycles at the root of each wait, and counts what every cause holds up.
func (s *survey) causes() error {
	g := s.graph
	s.order, s.group = g.components()
	cycles := map[int32][]int32{}
	for at, n := range g.nodes {
		if slices.ContainsFunc(n.holds, func(next int32) bool { return s.group[next] == s.group[at] }) {
			cycles[s.group[at]] = append(cycles[s.group[at]], int32(at))
		}
		if n.queue == ledger.Parked || n.id != "" && !n.stopped && len(n.holds) > 0 {
			cause, err := s.ticketCause(int32(at))
			if err != nil {
				return err
			}
			s.Blocked = append(s.Blocked, cause)
		}
	}
	for _, members := range cycles {
		s.Blocked = append(s.Blocked, g.cycleCause(members))
	}
	sources := make([]int32, len(s.Blocked))
	for i, cause := range s.Blocked {
		sources[i] = cause.node
	}
	for i, reached := range g.reach(sources, s.order, s.group) {
		cause := &s.Blocked[i]
		if cause.Direct = len(g.nodes[cause.node].holds); cause.Kind == ByCycle {
			cause.Direct, reached = len(cause.members), reached+1
		}
		cause.Indirect = max(0, reached-cause.Direct)
	}
	slices.SortFunc(s.Blocked, func(a, b Cause) int {
		return cmp.Or(b.Direct+b.Indirect-a.Direct-a.Indirect, a.Changed.Compare(b.Changed), strings.Compare(a.Key, b.Key))
	})
	return nil
}

func (s *survey) ticketCause(at int32) (Cause, error) {
	n := s.graph.nodes[at]
	t := &ticket.Ticket{Summary: s.graph.summary(at)}
	// Ready tickets can be thousands, and their summaries say all that matters.
	if n.queue != ledger.Ready {
		var err error
		if t, err = s.ticket(n.id); fault.Is(err, fault.NotFound) {
			return Cause{Key: n.id, Kind: ByCondition, Title: "a prerequisite that does not exist: " + n.id, Status: "remove the link with `gitrig ticket link`", node: at}, nil
		} else if err != nil {
			return Cause{}, err
		}
	}
	return Cause{Key: t.ID, Kind: ByTicket, Ticket: t.ID, Title: t.Title, Status: s.status(t), Owner: t.Seat, Author: t.Author, Changed: changed(t), node: at}, nil
}

func (g *graph) cycleCause(members []int32) Cause {
	cause := Cause{Kind: ByCycle, Status: "none can start until a link is removed with `gitrig ticket link`", node: members[0], members: members}
	var ids []string
	for _, member := range members {
		t := g.summary(member)
		ids, cause.Changed = append(ids, t.ID), later(cause.Changed, t.Entered)
	}
	slices.Sort(ids)
	cause.Key, cause.Title = "cycle-"+ids[0], fmt.Sprintf("a cycle of %s: %s", text.Count(len(ids), "ticket"), text.Clip(strings.Join(ids, " "), 70))
	return cause
}

func changed(t *ticket.Ticket) time.Time {
	if n := len(t.Notes); n > 0 {
		return later(t.Entered, t.Notes[n-1].At)
	}
	return t.Entered
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// status says where a ticket is, claiming no more than the record shows.
func (s *survey) status(t *ticket.Ticket) string {
	q, asked := s.questions[t.ID]
	switch {
	case asked && q.Stage() == question.NeedsAnswer:
		return "waits for your answer"
	case asked && q.Returned != 0:
		return "its question went back to " + q.Asker
	case asked:
		status := "its question waits for review"
		if q.Stage() == question.NeedsRepair {
			status = "its question waits for repair"
		}
		if n := len(q.Given); n > 0 {
			return status + "; " + q.Given[n-1].Seat + " was asked"
		}
		return status + "; no seat has been asked"
	case t.State == ticket.Parked && t.Parking.Kind == ticket.ForApproval:
		return "waits for your approval"
	case t.State == ticket.Parked && t.Parking.Kind == ticket.ForTriage:
		return "waits for triage"
	case t.State == ticket.Parked && t.Parking.Kind == ticket.ForLater:
		return "set aside for later"
	case t.State == ticket.Parked && t.Parking.Kind == ticket.ForOutside:
		return "waits for something outside the rig"
	case t.State == ticket.Parked:
		return "parked; no repair is on record"
	case t.State == ticket.Cancelled:
		return "cancelled, so it will never be done"
	case t.Ready():
		return "ready; no seat has it"
	case t.HeldBy(t.Seat) && t.Told != t.Claim:
		return "given to " + t.Seat + ", not yet acknowledged"
	}
	return t.Where()
}
