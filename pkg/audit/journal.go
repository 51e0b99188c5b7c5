package audit

import (
	"slices"
	"strconv"
	"time"

	"gitrig/pkg/journal"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/question"
	"gitrig/pkg/ticket"
)

// way is what is known of a ticket since it was filed or last reopened.
type way struct {
	State   ticket.State `json:"state,omitempty"`
	Entered time.Time    `json:"entered,omitzero"`
	// Stages is the time spent in each state that it has left, in milliseconds.
	Stages map[ticket.State]int64 `json:"stages,omitempty"`
	Rounds int                    `json:"rounds,omitempty"`
	// Started is set once a gate has run on it, so that a second run is not a second wait.
	Started bool      `json:"started,omitempty"`
	Holder  string    `json:"holder,omitempty"`
	Held    time.Time `json:"held,omitzero"`
	Landed  time.Time `json:"landed,omitzero"`
	// Tokens is what each seat has spent on it, in its whole life. A holder of whom nothing is known has 0.
	Tokens map[string]int64 `json:"tokens,omitempty"`
}

func (s *session) storedWay(id string) *way {
	w := &way{Stages: map[ticket.State]int64{}, Tokens: map[string]int64{}}
	s.load(w, "SELECT way FROM tickets WHERE id = ?", id)
	return w
}

func (p *pass) way(id string) *way {
	if p.ways[id] == nil {
		p.ways[id] = p.storedWay(id)
	}
	return p.ways[id]
}

func (p *pass) readJournal(view ledger.View) {
	p.findPlace(view)
	for entry, err := range view.EntriesAfter(p.Entry) {
		if p.warn(err); err != nil || p.err != nil {
			return
		}
		p.count(entry)
		if entry.Ticket != "" {
			p.follow(entry)
		}
		p.Entry, p.EntryTime = entry.Number, entry.Time
		p.outcome.Entries++
		p.writeIfFull()
	}
}

// findPlace goes back to the newest entry that has been read, if STATE has been restored from an earlier backup.
func (p *pass) findPlace(view ledger.View) {
	if p.Entry == 0 {
		return
	}
	for entry, err := range view.Entries(slices.Values([]int64{p.Entry})) {
		if err == nil && entry.Time.Equal(p.EntryTime) {
			return
		}
	}
	for entry, err := range view.LatestEntries() {
		if !p.ok(err) || !entry.Time.After(p.EntryTime) {
			p.Entry, p.EntryTime = entry.Number, entry.Time
			return
		}
	}
	p.Entry = 0
}

// count records the events that are numbers by themselves.
func (p *pass) count(entry journal.Entry) {
	switch entry.Kind {
	case landing.GateRan:
		passed := 0.0
		if landing.Verdict(entry.Data["verdict"]) == landing.Passed {
			passed = 100
		}
		p.observe(GatePassRate, "", entry.Time, passed)
		if took, known := seconds(entry, "seconds"); known {
			p.observe(GateTime, "", entry.Time, took)
		}
	case landing.GateFlaked:
		p.observe(GateFlakes, "", entry.Time, 1)
	case question.Asked:
		p.observe(QuestionsAsked, "", entry.Time, 1)
	case question.Answered:
		if waited, known := seconds(entry, "waited"); known {
			p.observe(AnswerWait, "", entry.Time, waited)
		}
	}
}

func seconds(entry journal.Entry, key string) (value float64, known bool) {
	value, err := strconv.ParseFloat(entry.Data[key], 64)
	return max(0, value), err == nil && value < maxValue
}

// handOvers can change who works on a ticket without changing its state.
var handOvers = []journal.Kind{
	journal.TicketClaimed, journal.TicketAssigned, journal.TicketTold, journal.TicketHandedOff, journal.TicketSubmitted, journal.TicketClosed,
}

// follow moves a ticket along its way.
func (p *pass) follow(entry journal.Entry) {
	w := p.way(entry.Ticket)
	// A clock that was set back must not make a stage negative.
	inState := max(0, entry.Time.Sub(w.Entered))
	if to := ticket.State(entry.To); to != "" {
		if w.State == "" || w.State.Ended() {
			clear(w.Stages)
			w.Rounds, w.Landed = 0, time.Time{}
		} else {
			w.Stages[w.State] += inState.Milliseconds()
		}
		w.State, w.Entered, w.Started = to, entry.Time, false
	}
	if entry.To != "" || slices.Contains(handOvers, entry.Kind) {
		p.trackHolder(w, entry)
	}
	switch entry.Kind {
	case journal.TicketApproved, journal.TicketRejected:
		w.Rounds++
	case landing.TicketGated:
		if took, known := seconds(entry, "seconds"); known && w.State == ticket.Landing && !w.Started {
			w.Started = true
			p.observe(SlotWait, "", entry.Time, max(0, inState.Seconds()-took))
		}
	case journal.TicketLanded:
		p.land(w, entry.Time)
	}
}

func (p *pass) trackHolder(w *way, entry journal.Entry) {
	holder := ""
	if w.State == ticket.Building || w.State == ticket.Review {
		holder = entry.Seat
	}
	current, until := p.lastHolding(holder, entry.Time)
	busy := current != "" && until == nil
	takesUp := entry.Kind == journal.TicketTold || entry.Kind == journal.TicketClaimed
	if holder == w.Holder && (!takesUp || busy && current == entry.Ticket) {
		return
	}
	if w.Holder != "" {
		p.exec("UPDATE holdings SET until = ? WHERE seat = ? AND since = ? AND ticket = ?", entry.Time.UnixMilli(), w.Holder, w.Held.UnixMilli(), entry.Ticket)
	}
	// A ticket that comes to a busy seat, as a rejected one does, costs nothing until the seat takes it up.
	if w.Holder, w.Held = holder, entry.Time; holder != "" && (takesUp || !busy) {
		p.exec("INSERT OR REPLACE INTO holdings VALUES (?, ?, ?, NULL)", holder, entry.Time.UnixMilli(), entry.Ticket)
	}
	if _, known := w.Tokens[holder]; !known && holder != "" && (ledger.Actor{Name: holder}).IsSeat() {
		w.Tokens[holder] = 0
	}
}

// lastHolding returns the ticket that a seat had last begun on at a time, if any, and when it let go of that.
func (p *pass) lastHolding(seat string, at time.Time) (id string, until *int64) {
	p.one("SELECT ticket, until FROM holdings WHERE seat = ? AND since <= ? ORDER BY since DESC LIMIT 1", []any{seat, at.UnixMilli()}, &id, &until)
	return id, until
}

func (p *pass) land(w *way, at time.Time) {
	var whole int64
	for stage, milliseconds := range w.Stages {
		whole += milliseconds
		p.observe(StageTime, string(stage), at, float64(milliseconds)/1000)
	}
	w.Landed = at
	p.observe(TicketsLanded, "", at, 1)
	p.observe(LeadTime, "", at, float64(whole)/1000)
	p.observe(ReviewRounds, "", at, float64(w.Rounds))
	if spent := w.spent(); spent > 0 {
		p.observe(TokensPerTicket, "", at, spent)
	}
}

func (w *way) spent() (tokens float64) {
	for _, n := range w.Tokens {
		tokens += float64(n)
	}
	return tokens
}
