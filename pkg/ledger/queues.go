package ledger

import (
	"encoding/json"
	"fmt"
	"iter"

	"gitrig/pkg/store"
	"gitrig/pkg/ticket"
)

// Queue is the tickets of one state, by priority and then by age. Open tickets are in two queues.
type Queue string

// The queues.
const (
	Landing   Queue = "l"
	InReview  Queue = "v"
	Building  Queue = "b"
	Parked    Queue = "p"
	Ready     Queue = "r"
	Blocked   Queue = "w" // open, but after something that is not done
	Done      Queue = "d"
	Cancelled Queue = "c"
)

// Groups of queues, with the work that is nearest to landing first.
var (
	UnderWay   = []Queue{Landing, InReview, Building}
	Unfinished = []Queue{Landing, InReview, Building, Parked, Ready, Blocked}
	Every      = []Queue{Landing, InReview, Building, Parked, Ready, Blocked, Done, Cancelled}
)

// QueuesOf returns the queues that hold the tickets in a state.
func QueuesOf(state ticket.State) []Queue {
	switch state {
	case ticket.Open:
		return []Queue{Ready, Blocked}
	case ticket.Building:
		return []Queue{Building}
	case ticket.Review:
		return []Queue{InReview}
	case ticket.Landing:
		return []Queue{Landing}
	case ticket.Parked:
		return []Queue{Parked}
	case ticket.Done:
		return []Queue{Done}
	case ticket.Cancelled:
		return []Queue{Cancelled}
	}
	return nil
}

var ticketIndex = store.Index{Name: "tickets", Dir: ticketsDir, Version: 2, Row: ticketRow}

func ticketRow(path string, data []byte) (string, []byte, error) {
	t, err := decodeTicket(path, data)
	if err != nil {
		return "", nil, err
	}
	queue := QueuesOf(t.State)[0]
	if t.State == ticket.Open && !t.Ready() {
		queue = Blocked
	}
	summary, err := json.Marshal(t.Summary)
	return fmt.Sprintf("%s%d%016x%s", queue, t.Priority, t.Created.UnixNano(), t.ID), summary, err
}

// SummariesJSON yields each ticket of the queues as its summary in JSON, which is valid until the next.
// It stops after an error.
func (v View) SummariesJSON(queues ...Queue) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, queue := range queues {
			for row, err := range v.Scan(ticketIndex.Name, string(queue)) {
				if !yield(row.Value, err) || err != nil {
					return
				}
			}
		}
	}
}

// Tickets yields the tickets of the queues. Its cost follows the number taken. It stops after an error.
func (v View) Tickets(queues ...Queue) iter.Seq2[ticket.Summary, error] {
	return func(yield func(ticket.Summary, error) bool) {
		for data, err := range v.SummariesJSON(queues...) {
			var summary ticket.Summary
			if err == nil {
				err = json.Unmarshal(data, &summary)
			}
			if !yield(summary, err) || err != nil {
				return
			}
		}
	}
}

// Count returns the number of tickets in the queues.
func (v View) Count(queues ...Queue) (int, error) {
	n := 0
	for _, err := range v.SummariesJSON(queues...) {
		if err != nil {
			return 0, err
		}
		n++
	}
	return n, nil
}

// Collect gathers up to limit items from a sequence; all of them if limit is 0.
func Collect[T any](items iter.Seq2[T, error], limit int) ([]T, error) {
	collected := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if collected = append(collected, item); len(collected) == limit {
			break
		}
	}
	return collected, nil
}
