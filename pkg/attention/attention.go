// Package attention works out what needs the operator and what holds work up, and carries out what they decide.
// The terminal inbox and the web page both show it.
package attention

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/clock"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// Kind is the sort of an item.
type Kind string

// The kinds of item.
const (
	Question Kind = "question"
	Approval Kind = "approval" // a change that only the operator may approve
	Triage   Kind = "triage"   // a ticket that a stranger wrote
	Stuck    Kind = "stuck"    // a ticket that the rig gave up on
	Later    Kind = "later"    // a ticket that was set aside before it was imported
	Notice   Kind = "notice"   // any other call of the rig's own
	Followed Kind = "ticket"
)

// Ref names an item as the operator saw it. Whatever acts on one is refused if the item has changed since.
type Ref struct {
	Key     string `json:"key"` // a ticket's id or a notice's
	Version string `json:"version"`
}

// Item is one row of the inbox. Its text may come from agents.
type Item struct {
	Ref
	Kind   Kind   `json:"kind"`
	Ticket string `json:"ticket,omitempty"`
	Title  string `json:"title"`
	// Text is the question, the notice or the followed ticket's request.
	Text   string       `json:"text"`
	Status string       `json:"status,omitempty"`
	State  ticket.State `json:"state,omitempty"`
	// Seat asked the question, or else is the one that the item is about.
	Seat     string             `json:"seat,omitempty"`
	Owner    string             `json:"owner,omitempty"`
	Author   string             `json:"author,omitempty"`
	Project  string             `json:"project,omitempty"`
	Question *question.Question `json:"question,omitempty"`
	Notice   notice.Kind        `json:"notice,omitempty"`
	// Command is what Start runs. A question has one here only once it has its receipt. Show it with question.Reveal.
	Command string `json:"command,omitempty"`
	Run     *Run   `json:"run,omitempty"`
	// HoldsUp counts the tickets that wait for it, its own included.
	HoldsUp   int       `json:"holds_up"`
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until,omitzero"` // when a deferred item comes back
	Following bool      `json:"following,omitempty"`

	priority int
	undated  bool         // deferred with no time to come back
	cause    notice.Cause // of a notice
}

// Headline is the item in one line.
func (i Item) Headline() string {
	const most = 300
	if i.Kind == Question {
		return text.Clip(text.Line(i.Text), most)
	}
	return text.Clip(text.Line(i.Title), most)
}

// Answerable reports whether the item takes an answer.
func (i Item) Answerable() bool { return i.Question != nil && i.State == ticket.Parked }

// Runnable reports whether Start would run the item's command. An agent's runs once; the rig's own, until it succeeds.
func (i Item) Runnable() bool {
	return i.Command != "" && (i.Run == nil || i.Question == nil && !i.Run.Succeeded())
}

// Dismissible reports whether the item is a notice that Dismiss can clear.
func (i Item) Dismissible() bool { return i.Kind == Notice }

// Inbox is all that the operator may want to look at, from one version of STATE. Each list has the largest impact first.
type Inbox struct {
	NeedsYou    []Item  `json:"needs_you"`
	AgentReview []Item  `json:"agent_review"`
	Deferred    []Item  `json:"deferred"`
	Following   []Item  `json:"following"`
	Blocked     []Cause `json:"blocked"`
	// Tick and Hold say whether anything moves by itself.
	Tick seat.TickStatus `json:"-"`
	Hold *ledger.Hold    `json:"-"`
	// Expires is when time alone will move an item to another list. It is zero if that never happens.
	Expires time.Time `json:"-"`

	graph        *graph
	order, group []int32
	searchable   func() []string
}

// Find returns the item with a key, in whichever list of waiting items it is.
func (in *Inbox) Find(key string) (Item, bool) {
	for _, item := range slices.Concat(in.NeedsYou, in.AgentReview, in.Deferred) {
		if item.Key == key {
			return item, true
		}
	}
	return Item{}, false
}

// IsFollowed reports whether the operator follows a ticket.
func (in *Inbox) IsFollowed(id string) bool {
	return slices.ContainsFunc(in.Following, func(item Item) bool { return item.Ticket == id })
}

// survey is an Inbox in the making.
type survey struct {
	Inbox
	*reading
	live *rig.Rig
}

// Load reads the inbox as it is now.
func Load(l *ledger.Ledger) (*Inbox, error) {
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	s := &survey{Inbox: Inbox{NeedsYou: []Item{}, AgentReview: []Item{}, Deferred: []Item{}, Following: []Item{}, Blocked: []Cause{}}}
	// The first frame waits for both the index and the records, so they are read side by side.
	var index errgroup.Group
	index.Go(func() (err error) {
		s.graph, err = readGraph(view)
		return err
	})
	if s.reading, err = read(view); err == nil {
		s.live, err = l.Live()
	}
	if err := cmp.Or(index.Wait(), err); err != nil {
		return nil, err
	}
	s.searchable = sync.OnceValue(s.graph.searchable)
	items, err := s.waiting()
	if err != nil {
		return nil, err
	}
	if s.Tick = seat.Supervision(l.Home); s.Tick.PID != 0 {
		s.waits(seat.Waits(l.Home))
	}
	if err := cmp.Or(s.holds(), s.causes()); err != nil {
		return nil, err
	}
	impact := map[string]int{}
	for _, cause := range s.Blocked {
		impact[cause.Key] = cause.Direct + cause.Indirect
	}
	if err := s.follow(impact); err != nil {
		return nil, err
	}
	_, hasOrchestrator := s.live.Orchestrator()
	now := clock.Now()
	for _, item := range items {
		item.HoldsUp += impact[item.Key]
		item.Following = s.IsFollowed(item.Ticket)
		s.file(item, hasOrchestrator, now)
	}
	for _, list := range [][]Item{s.NeedsYou, s.AgentReview, s.Deferred, s.Following} {
		slices.SortFunc(list, func(a, b Item) int {
			return cmp.Or(b.HoldsUp-a.HoldsUp, a.priority-b.priority, a.Since.Compare(b.Since), strings.Compare(a.Key, b.Key))
		})
	}
	return &s.Inbox, nil
}

// NeedsYou reads that list alone. While nothing is parked or raised, it costs nothing however many tickets are open.
func NeedsYou(l *ledger.Ledger) ([]Item, error) {
	view, err := l.View()
	if err != nil {
		return nil, err
	}
	parked, parkedErr := view.Count(ledger.Parked)
	notices, noticesErr := view.List(notice.Dir)
	if err := cmp.Or(parkedErr, noticesErr); err != nil || parked+len(notices) == 0 {
		return []Item{}, err
	}
	in, err := Load(l)
	if err != nil {
		return nil, err
	}
	return in.NeedsYou, nil
}

// waiting returns an item for each parked ticket, each question and each notice that is about neither.
func (s *survey) waiting() ([]Item, error) {
	var items []Item
	unattended := 0
	for _, n := range s.graph.nodes {
		q, asked := s.questions[n.id]
		if !asked && n.queue != ledger.Parked {
			continue
		}
		t, err := s.ticket(n.id)
		if err != nil {
			return nil, err
		}
		item := s.ticketItem(t)
		item.Status = s.status(t)
		if items = append(items, item); asked && q.WaitsForSeat() {
			unattended++
		}
	}
	for _, n := range s.notices {
		if at, known := s.graph.byID[n.Subject]; known && n.Kind == notice.Parked && s.graph.nodes[at].queue == ledger.Parked {
			continue // the ticket's own item shows it
		}
		item := s.noticeItem(n)
		if n.Cause == question.Unattended {
			item.HoldsUp = unattended
		}
		s.condition(Cause{Key: item.Key, Title: item.Title, Status: "the rig has raised a notice", Owner: n.Seat, Changed: n.Raised}, s.stoppedBy(n))
		items = append(items, item)
	}
	return items, nil
}

// file puts a waiting item in its list.
func (s *survey) file(item Item, hasOrchestrator bool, now time.Time) {
	until := func(when time.Time) bool {
		if when.After(now) && (s.Expires.IsZero() || when.Before(s.Expires)) {
			s.Expires = when
		}
		return when.After(now)
	}
	switch {
	case item.Question != nil && item.Question.Stage() != question.NeedsAnswer,
		item.Kind == Triage && hasOrchestrator && until(item.Since.Add(question.Patience)):
		item.Until = time.Time{}
		s.AgentReview = append(s.AgentReview, item)
	case until(item.Until), item.undated:
		s.Deferred = append(s.Deferred, item)
	default:
		item.Until = time.Time{}
		s.NeedsYou = append(s.NeedsYou, item)
	}
}

func (s *survey) follow(impact map[string]int) error {
	followed, err := ledger.All[following](s.view, followingDir)
	for _, f := range followed {
		t, err := s.ticket(f.Ticket)
		if err != nil {
			return err
		}
		item := about(t)
		item.Kind, item.Text, item.Status, item.Since, item.Following = Followed, t.Body, s.status(t), changed(t), true
		if item.HoldsUp = impact[t.ID]; !t.State.Ended() {
			item.HoldsUp++
		}
		s.Following = append(s.Following, item)
	}
	return err
}
