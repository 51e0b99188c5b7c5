package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/attention"
	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// How much each list shows.
const (
	columnLength = 6
	inboxLength  = 20
	feedLength   = 12
	pageLength   = 100
)

// queue is one column of the board.
type queue struct {
	Name, Title, Empty string
	queue              ledger.Queue
}

var queues = []queue{
	{"ready", "Ready", "Nothing is waiting for a builder.", ledger.Ready},
	{"building", "Building", "Nothing is being built.", ledger.Building},
	{"review", "Review", "Nothing is in review.", ledger.InReview},
	{"landing", "Landing", "Nothing is approved.", ledger.Landing},
	{"parked", "Parked", "Nothing is parked.", ledger.Parked},
	{"blocked", "Blocked", "Nothing waits for another ticket.", ledger.Blocked},
	{"done", "Done", "Nothing is done yet.", ledger.Done},
	{"cancelled", "Cancelled", "Nothing has been cancelled.", ledger.Cancelled},
}

type column struct {
	queue
	Tickets []ticket.Summary
	Count   int
}

type boardView struct {
	seat.Overview
	// Columns are the steps on a ticket's way, and Aside the queues of those that have left it.
	Columns, Aside []column
	Trains         []landing.Status
	Inbox          []attention.Item
	InboxCount     int
	Feed           []journal.Entry
	// Titles holds those of the tickets that seats are on.
	Titles map[string]string
	// Typed is an answer that could not be recorded.
	Typed string
}

func (s *Server) board(r *request) error { return s.showBoard(r, nil) }

func (s *Server) showBoard(r *request, trouble error) error {
	live, liveErr := s.state.Live()
	view, viewErr := s.state.View()
	if err := cmp.Or(liveErr, viewErr); err != nil {
		return err
	}
	overview, err := seat.Survey(s.home, live, view)
	if err != nil {
		return err
	}
	b := boardView{Overview: overview, Titles: map[string]string{}, Typed: r.PostFormValue("answer")}
	for _, status := range overview.Seats {
		if t, err := view.Ticket(status.Ticket); err == nil {
			b.Titles[t.ID] = t.Title
		}
	}
	for _, q := range queues[:4] {
		tickets, err := ledger.Collect(view.Tickets(q.queue), columnLength)
		if err != nil {
			return err
		}
		b.Columns = append(b.Columns, column{q, tickets, overview.Tickets[q.Name]})
	}
	for _, q := range queues[4:6] {
		b.Aside = append(b.Aside, column{queue: q, Count: overview.Tickets[q.Name]})
	}
	for _, project := range live.ProjectNames() {
		train, err := landing.StatusOf(s.home, view, live, project)
		if err != nil {
			return err
		}
		train.Queue = train.Queue[:min(len(train.Queue), feedLength)]
		b.Trains = append(b.Trains, train)
	}
	inbox, err := attention.NeedsYou(s.state)
	if err != nil {
		return err
	}
	b.Inbox, b.InboxCount = inbox[:min(len(inbox), inboxLength)], len(inbox)
	if b.Feed, err = ledger.Collect(view.LatestEntries(), feedLength); err != nil {
		return err
	}
	return s.render(r, screen{Template: "board", Title: "Board", Section: "board", Trouble: trouble, Data: b})
}

func (s *Server) answer(r *request) error {
	ref := attention.Ref{Key: r.PostFormValue("key"), Version: r.PostFormValue("version")}
	// An option and words of the operator's own go together.
	answer := strings.TrimSpace(r.PostFormValue("option") + "\n\n" + strings.ReplaceAll(r.PostFormValue("answer"), "\r\n", "\n"))
	if err := attention.Answer(r.Context(), s.state, ref, answer); err != nil {
		return s.showBoard(r, err)
	}
	return r.redirect("/board?done=answered")
}

// number reads a whole number from the address. One that is left out is 0.
func (r *request) number(name string) (int64, error) {
	n, err := strconv.ParseUint(cmp.Or(r.FormValue(name), "0"), 10, 62)
	if err != nil {
		return 0, fault.Invalid.Errorf("%s must be a whole number, not %q", name, r.FormValue(name))
	}
	return int64(n), nil
}

type activityView struct {
	Feed  []journal.Entry
	Older int64 // the entry with which the next page starts, if there is one
}

func (s *Server) activity(r *request) error {
	from, fromErr := r.number("from")
	view, viewErr := s.state.View()
	if err := cmp.Or(fromErr, viewErr); err != nil {
		return err
	}
	last, err := view.LastEntry()
	if err != nil {
		return err
	}
	from = min(cmp.Or(from, last), last)
	entries, err := ledger.Collect(view.Entries(func(yield func(int64) bool) {
		for n := from; n > 0 && yield(n); {
			n--
		}
	}), pageLength)
	if err != nil {
		return err
	}
	return s.render(r, screen{Template: "activity", Title: "Activity", Section: "board", Data: activityView{entries, max(0, from-pageLength)}})
}

type ticketsView struct {
	column
	Queues []queue
	Next   int64 // how many the next page skips, if there is one
}

func (s *Server) tickets(r *request) error {
	at := slices.IndexFunc(queues, func(q queue) bool { return q.Name == cmp.Or(r.FormValue("queue"), "ready") })
	if at < 0 {
		return fault.NotFound.Errorf("there is no queue named %q", r.FormValue("queue"))
	}
	skip, skipErr := r.number("skip")
	view, viewErr := s.state.View()
	if err := cmp.Or(skipErr, viewErr); err != nil {
		return err
	}
	list := ticketsView{column: column{queue: queues[at]}, Queues: queues}
	var err error
	if list.Tickets, err = view.Page(queues[at].queue, int(skip), pageLength+1); err != nil {
		return err
	}
	if len(list.Tickets) > pageLength {
		list.Tickets, list.Next = list.Tickets[:pageLength], skip+pageLength
	}
	return s.render(r, screen{Template: "tickets", Title: "Tickets", Section: "board", Data: list})
}
