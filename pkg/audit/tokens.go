package audit

import (
	"context"
	"time"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

const (
	// remembered is how long a response's id is kept. One that is older is no longer counted, as it may have been.
	remembered = 90 * day
	// afterword is how long a seat's tokens still go to the ticket that it last held: its turn goes on after it submits.
	afterword = 10 * time.Minute
	// maxResponse is far above what any model takes in one response.
	maxResponse = 1 << 32
)

func (p *pass) spend(seat string, agent rig.Provider, response provider.Response) {
	if age := p.now.Sub(response.At); age > remembered || age < 0 || response.Tokens > maxResponse {
		return
	}
	millis, counted := response.At.UnixMilli(), int64(0)
	if !p.one("SELECT at, tokens FROM responses WHERE seat = ? AND id = ?", []any{seat, response.ID}, &millis, &counted) {
		p.outcome.Responses++
	}
	if response.Tokens > counted {
		p.exec("INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?)", seat, response.ID, millis, response.Tokens)
		p.book(seat, agent, time.UnixMilli(millis), response.Tokens-counted)
	}
}

// book adds tokens to a seat, to its provider and to the ticket that it held at the time.
func (p *pass) book(seat string, agent rig.Provider, at time.Time, more int64) {
	p.observe(TokensBySeat, seat, at, float64(more))
	p.observe(TokensByProvider, string(agent), at, float64(more))

	if id, until := p.lastHolding(seat, at); id != "" && (until == nil || at.UnixMilli() <= *until+afterword.Milliseconds()) {
		p.charge(p.way(id), seat, more)
	}
	p.writeIfFull()
}

// charge adds to a ticket's tokens. If it has landed, the new total takes the place of the old.
func (p *pass) charge(w *way, seat string, tokens int64) {
	before := w.spent()
	if w.Tokens[seat] += tokens; w.Landed.IsZero() {
		return
	}
	if before > 0 {
		p.withdraw(TokensPerTicket, w.Landed, before)
	}
	p.observe(TokensPerTicket, "", w.Landed, w.spent())
}

// TicketTokens returns what each seat that held a ticket has spent on it, as of the last pass. Nil is unknown.
func (s *Store) TicketTokens(ctx context.Context, id string) (map[string]*float64, error) {
	read, tokens := s.begin(ctx), map[string]*float64{}
	for seat, spent := range read.storedWay(id).Tokens {
		if tokens[seat] = nil; spent > 0 {
			tokens[seat] = new(float64(spent))
		}
	}
	return tokens, read.end()
}
