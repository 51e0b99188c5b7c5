// Package history plants a made-up past in a rig: tickets on their way, gate runs, questions, transcripts and shifts.
// It keeps the plan, from which a test can work out each number without the auditor.
package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/files"
	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// Ticket is the plan of one ticket, which lands.
type Ticket struct {
	Filed, Landed time.Time
	Stages        map[ticket.State]time.Duration
	Rounds        int
	Tokens        int64
}

// Dated is a value with the time at which it counts.
type Dated struct {
	At    time.Time
	Value float64
	Label string
}

// History is a plan, and what is left to plant of it.
type History struct {
	Tickets []Ticket
	// Gates and Answers are in seconds, labelled by verdict for gates; Responses are tokens, labelled by seat.
	Gates, Flakes, SlotWaits, Questions, Answers, Responses []Dated
	Shifts                                                  []seat.Shift

	state  *ledger.Ledger
	random *rand.Rand
	events []event
	// appends holds what a batch of events adds to each file.
	appends map[string][]byte
}

type event struct {
	at    time.Time
	apply func(*ledger.Change) error
}

// Plan spreads tickets evenly over a time, among pairs of a Claude Code builder and a Codex reviewer.
// Each seat starts a session a day.
func Plan(state *ledger.Ledger, seed uint64, from, to time.Time, tickets, pairs int) *History {
	h := &History{state: state, random: rand.New(rand.NewPCG(seed, 0)), appends: map[string][]byte{}}
	turn := to.Sub(from) / time.Duration((tickets+pairs-1)/pairs+1)
	for i := range tickets {
		start := from.Add(time.Duration(i/pairs)*turn + h.upTo(turn/8)).Truncate(time.Millisecond)
		h.planTicket(i, fmt.Sprint("build-c", i%pairs), fmt.Sprint("review-x", i%pairs), start, turn/20)
	}
	causes := []seat.Cause{seat.Working, seat.Working, seat.Working, seat.Working, seat.Working, seat.Working, seat.Working, seat.Working,
		seat.NoWork, seat.NoWork, seat.NoWork, seat.ForQuota, seat.ForOperator, seat.ForGate, seat.ForHost, seat.Crashed, ""}
	for at := from; at.Before(to); at = at.Add(h.upTo(10 * time.Minute)) {
		shift := seat.Shift{Time: at, Seat: fmt.Sprint("build-c", h.random.IntN(pairs)), Cause: causes[h.random.IntN(len(causes))]}
		h.Shifts = append(h.Shifts, shift)
		h.appendAt(at, filepath.Join(seat.ShiftsDir(state.Home), at.Format(time.DateOnly)+".jsonl"), shift)
	}
	slices.SortStableFunc(h.events, func(a, b event) int { return a.at.Compare(b.at) })
	return h
}

func (h *History) upTo(most time.Duration) time.Duration {
	return (most/10 + time.Duration(h.random.Int64N(int64(most*9/10)))).Truncate(time.Millisecond)
}

// story plans one ticket's events in order.
type story struct {
	*History
	plan Ticket
	now  time.Time
	id   *string // known once the ticket is filed
}

func (s *story) spend(stage ticket.State, length time.Duration) {
	s.plan.Stages[stage] += length
	s.now = s.now.Add(length)
}

func (s *story) move(entry journal.Entry, move func(*ticket.Ticket) error) {
	id := s.id
	s.events = append(s.events, event{s.now, func(c *ledger.Change) error {
		t, err := c.Ticket(*id)
		if err == nil {
			err = move(t)
			c.SaveWith(t, entry)
		}
		return err
	}})
}

func (s *story) log(entry journal.Entry) {
	s.events = append(s.events, event{s.now, func(c *ledger.Change) error { c.Log(entry); return nil }})
}

func (h *History) planTicket(n int, builderName, reviewerName string, filed time.Time, step time.Duration) {
	s := &story{History: h, now: filed, id: new(""), plan: Ticket{Filed: filed, Stages: map[ticket.State]time.Duration{}, Rounds: 1 + h.random.IntN(5)/4}}
	builder, reviewer := ticket.Actor{Name: builderName, Type: rig.Builder}, ticket.Actor{Name: reviewerName, Type: rig.Reviewer}
	id := s.id
	h.events = append(h.events, event{filed, func(c *ledger.Change) error {
		t, _, err := c.File(ticket.Draft{Title: fmt.Sprint("Planted ticket ", n), Priority: 2})
		if err == nil {
			*id = t.ID
		}
		return err
	}})
	s.spend(ticket.Open, h.upTo(2*step))
	s.move(journal.Entry{Kind: journal.TicketAssigned}, func(t *ticket.Ticket) error { return t.Take(builder) })
	if h.random.IntN(8) == 0 {
		s.ask(h.upTo(3 * step))
	}
	for round := 1; round <= s.plan.Rounds; round++ {
		s.spend(ticket.Building, h.upTo(3*step))
		s.claudeResponse(builderName)
		s.move(journal.Entry{Kind: journal.TicketSubmitted}, func(t *ticket.Ticket) error { return t.Submit(builder, fmt.Sprintf("%040x", 2*n+round)) })
		s.move(journal.Entry{Kind: journal.TicketAssigned}, func(t *ticket.Ticket) error { return t.Take(reviewer) })
		s.spend(ticket.Review, h.upTo(step))
		if at := s.now; round < s.plan.Rounds {
			s.move(journal.Entry{Kind: journal.TicketRejected}, func(t *ticket.Ticket) error { return t.Reject(reviewer, "It has no test.", at) })
		} else {
			s.move(journal.Entry{Kind: journal.TicketApproved}, func(t *ticket.Ticket) error { return t.Approve(reviewer, at) })
		}
	}
	wait := h.upTo(step / 2)
	s.spend(ticket.Landing, wait)
	verdicts := []landing.Verdict{landing.Passed}
	if h.random.IntN(12) == 0 {
		verdicts = []landing.Verdict{landing.Failed, landing.Passed}
	}
	for i, verdict := range verdicts {
		if s.gate(verdict, h.upTo(step/2)); i == 0 {
			h.SlotWaits = append(h.SlotWaits, Dated{At: s.now, Value: wait.Seconds()})
		} else {
			h.Flakes = append(h.Flakes, Dated{At: s.now, Value: 1})
			s.log(journal.Entry{Kind: landing.GateFlaked})
		}
	}
	s.move(journal.Entry{Kind: journal.TicketLanded}, func(t *ticket.Ticket) error { t.Land(t.Commit); return nil })
	s.plan.Landed = s.now
	// The reviewer's turn ends after the landing, unless that took so long that its words would be no ticket's.
	if late := s.now.Add(time.Second); s.plan.Stages[ticket.Landing] < 9*time.Minute {
		s.codexResponse(reviewerName, late)
	} else {
		s.codexResponse(reviewerName, s.now.Add(-s.plan.Stages[ticket.Landing]))
	}
	h.Tickets = append(h.Tickets, s.plan)
}

func (s *story) ask(wait time.Duration) {
	s.spend(ticket.Building, time.Second)
	s.Questions = append(s.Questions, Dated{At: s.now, Value: 1})
	s.move(journal.Entry{Kind: question.Asked}, func(t *ticket.Ticket) error { return t.Park(ticket.ForAnswer, "Which way?") })
	s.spend(ticket.Parked, wait)
	s.Answers = append(s.Answers, Dated{At: s.now, Value: wait.Seconds()})
	s.move(journal.Entry{Kind: question.Answered, Data: map[string]string{"waited": fmt.Sprint(wait.Seconds())}}, func(t *ticket.Ticket) error { t.Resume(); return nil })
}

func (s *story) gate(verdict landing.Verdict, length time.Duration) {
	s.spend(ticket.Landing, length)
	s.Gates = append(s.Gates, Dated{s.now, length.Seconds(), string(verdict)})
	data := map[string]string{"verdict": string(verdict), "seconds": fmt.Sprint(length.Seconds())}
	s.log(journal.Entry{Kind: landing.GateRan, Data: data})
	s.move(journal.Entry{Kind: landing.TicketGated, Data: data}, func(*ticket.Ticket) error { return nil })
}

type object = map[string]any

func (s *story) respond(name string, at time.Time) (id string, tokens int64) {
	tokens = 2000 + s.random.Int64N(90_000)
	s.plan.Tokens += tokens
	s.Responses = append(s.Responses, Dated{at, float64(tokens), name})
	return fmt.Sprint("response-", len(s.Responses)), tokens
}

// claudeResponse is written three times: in part, whole, and again in a subagent's file.
func (s *story) claudeResponse(name string) {
	id, tokens := s.respond(name, s.now)
	session := filepath.Join(s.state.Home.AgentDir(name), "claude", "projects", "shop", s.now.Format(time.DateOnly))
	row := func(output int64) object {
		return object{"timestamp": s.now, "message": object{"id": id, "usage": object{
			"input_tokens": tokens - 2000, "cache_creation_input_tokens": 1000, "cache_read_input_tokens": 5_000, "output_tokens": output}}}
	}
	s.appendAt(s.now, session+".jsonl", row(1))
	s.appendAt(s.now.Add(time.Second), session+".jsonl", row(500))
	s.appendAt(s.now.Add(time.Second), filepath.Join(session, "subagents", "agent-1.jsonl"), row(500))
}

// codexResponse is followed by a refused turn, which repeats its counts.
func (s *story) codexResponse(name string, at time.Time) {
	id, tokens := s.respond(name, at)
	rollout := filepath.Join(s.state.Home.AgentDir(name), "codex", "sessions", at.Format("2006/01/02"), "rollout-1.jsonl")
	counts := object{"type": "token_count", "info": object{
		"total_token_usage": object{"total_tokens": 1e6 * len(s.Responses)},
		"last_token_usage":  object{"input_tokens": tokens + 8_700, "cached_input_tokens": 10_000, "output_tokens": 300}}}
	for _, payload := range []object{{"type": "task_started", "turn_id": id}, counts, {"type": "task_started", "turn_id": id + "-refused"}, counts} {
		s.appendAt(at, rollout, object{"timestamp": at, "type": "event_msg", "payload": payload})
	}
}

func (h *History) appendAt(at time.Time, path string, row any) {
	line, err := json.Marshal(row)
	h.events = append(h.events, event{at, func(*ledger.Change) error {
		h.appends[path] = append(append(h.appends[path], line...), '\n')
		return err
	}})
}

// PlantUntil makes all happen that is planned up to a time.
func (h *History) PlantUntil(until time.Time) error {
	err := h.state.Update(ledger.System, func(c *ledger.Change) error {
		for ; len(h.events) > 0 && !h.events[0].at.After(until); h.events = h.events[1:] {
			c.Now = h.events[0].at
			if err := h.events[0].apply(c); err != nil {
				return err
			}
		}
		return nil
	})
	for path, lines := range h.appends {
		err = errors.Join(err, appendTo(path, lines, until))
	}
	clear(h.appends)
	return err
}

// PassAt makes the pass that a tick would have made at a past time.
func PassAt(state *ledger.Ledger, at time.Time) error {
	if err := (seat.Heartbeat{At: at}).Beat(state.Home); err != nil {
		return err
	}
	numbers, err := audit.Open(context.Background(), state.Home)
	if err != nil {
		return err
	}
	defer numbers.Close()
	outcome, err := numbers.Pass(context.Background(), state, func() time.Time { return at })
	if len(outcome.Warnings) > 0 {
		return fmt.Errorf("the pass warned: %q", outcome.Warnings)
	}
	return err
}

// appendTo also dates the file, and each directory that gains an entry, as if the time were then.
func appendTo(path string, data []byte, then time.Time) error {
	touched := []string{path}
	for !files.Exists(touched[0]) {
		touched = slices.Insert(touched, 0, filepath.Dir(touched[0]))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	for _, path := range touched {
		err = errors.Join(err, os.Chtimes(path, then, then))
	}
	return err
}
