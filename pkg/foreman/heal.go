package foreman

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// ReminderPause is how long a seat may sit idle on its ticket, after some reminders, before the next or before the
// ticket is parked. An agent gets longer than a plain program, as it may be waiting for work that it left running.
func ReminderPause(sent int, converses bool) time.Duration {
	if converses {
		return [...]time.Duration{10 * time.Second, time.Minute, 5 * time.Minute}[min(sent, 2)]
	}
	return 10 * time.Second
}

// AtCeiling reports whether a ticket has used all the tokens that it may.
func (b *Books) AtCeiling(limits rig.Limits, id string) bool {
	return limits.TicketTokens > 0 && b.Tickets[id] >= limits.TicketTokens
}

// Cap records that a ticket is parked at its ceiling.
func (b *Books) Cap(id string) {
	if b.Capped == nil {
		b.Capped = map[string]bool{}
	}
	b.Capped[id] = true
}

// Close ends the count of a ticket's tokens.
func (b *Books) Close(id string) {
	delete(b.Tickets, id)
	delete(b.Capped, id)
}

// Exhausted says why a ticket should be parked instead of being given another turn, or returns "".
func (b *Books) Exhausted(limits rig.Limits, t ticket.Summary) string {
	returned := t.State == ticket.Building && t.Returned != "" && t.Told != t.Claim
	switch meter := b.Meters[t.Seat]; {
	case b.AtCeiling(limits, t.ID):
		return fmt.Sprintf("it has used %s tokens, and limits.ticket_tokens is %s", humanize.Comma(b.Tickets[t.ID]), humanize.Comma(limits.TicketTokens))
	case returned && limits.Rounds > 0 && t.Rejections >= limits.Rounds:
		return fmt.Sprintf("it was rejected in %s, the most that limits.rounds allows", text.Count(t.Rejections, "review round"))
	case returned && limits.Attempts > 0 && t.Returns >= limits.Attempts:
		return fmt.Sprintf("it was sent back %s, the most that limits.attempts allows", text.Count(t.Returns, "time"))
	case meter != nil && meter.Ticket == t.ID && meter.Deaths >= mostDeaths:
		return fmt.Sprintf("%s died %d times in a row while working on it", t.Seat, meter.Deaths)
	}
	return ""
}

// mostDeaths is how often one job may kill its agent.
const mostDeaths = 5

// Ended records that a seat's agent is no longer running, by its own failure or not.
func (m *Meter) Ended(crashed bool) {
	if InTurn(m.State) {
		if crashed {
			m.Deaths++
		}
		m.CutShort = m.Deaths < mostDeaths
	}
	m.State = provider.Dead
}

// dropsBeforeBench is how many tickets in a row a seat must drop for the fault to be taken as its own.
const dropsBeforeBench = 3

// Drop records that a ticket was parked because the seat did not finish it.
func (m *Meter) Drop(id string, now time.Time) {
	const remembered = 10
	if m.Ticket, m.Deaths, m.Benched = id, 0, now; !slices.Contains(m.Dropped, id) {
		m.Dropped = append(m.Dropped[max(0, len(m.Dropped)+1-remembered):], id)
	}
}

// BenchedUntil is when a seat that keeps dropping tickets may have another, so that it cannot park the whole
// backlog in a night. It is zero for a seat in good standing.
func (m *Meter) BenchedUntil() time.Time {
	if len(m.Dropped) < dropsBeforeBench {
		return time.Time{}
	}
	return m.Benched.Add(Backoff(len(m.Dropped)-dropsBeforeBench+1, 15*time.Minute, 4*time.Hour))
}

// WantsFresh reports whether a seat with no ticket and no mail, idle for some time, should get a blank session.
// A planner keeps its conversation for an hour, as the operator may be in the middle of one.
func WantsFresh(limits rig.Limits, seat rig.Seat, gauges provider.Gauges, idle time.Duration) bool {
	large := gauges.ContextTokens >= limits.FreshTokens || gauges.ContextWindow > 0 && gauges.ContextTokens > gauges.ContextWindow*3/4
	return limits.FreshTokens > 0 && large && (seat.Type.IsDesk() || idle >= time.Hour)
}

// Overrun says why a seat's running turn should be asked to end, or returns "". Admission leaves room for long turns,
// and this is for the one that is longer still.
func (s *Situation) Overrun(seat rig.Seat) string {
	if meter := s.Books.Meter(seat.Name); !meter.Haltable || meter.Halted {
		return ""
	}
	account := s.Books.Account(AccountOf(seat))
	if !(request{Situation: s, work: Finish, account: account}).dayTokens().Go() {
		return "today's tokens are used up"
	}
	for _, w := range account.Windows {
		if s.Limits.Reserve > 0 && w.Known(s.Now) && w.UsedPercent+1 >= s.ceiling() {
			return fmt.Sprintf("the account's %s window has reached the operator's reserve", w.Name())
		}
	}
	return ""
}

// worthStartingOver is the wait beyond which another seat should take over a ticket that is half built.
const worthStartingOver = 12 * time.Hour

// ShouldMove reports whether a ticket should leave a desk that is on hold, for one that is not. A review has nothing to
// lose, and nor has a ticket whose first turn was refused.
func (s *Situation) ShouldMove(t ticket.Summary, hold Decision) bool {
	meter := s.Books.Meter(t.Seat)
	refusedAtOnce := meter.CutShort && meter.Ticket == t.ID && s.Books.Tickets[t.ID] == 0 && t.Returned == ""
	unstarted := t.State == ticket.Review || t.Told != t.Claim && t.Returned == "" || refusedAtOnce
	return hold.Long(s.Now) && (unstarted || hold.Until.Sub(s.Now) > worthStartingOver)
}

// Resting reports whether a seat that last reported a refusal can be treated as idle, since it will say nothing new
// until it is given a turn. A seat that has never had a login is not tried again: its agent notices one.
func (s *Situation) Resting(seat rig.Seat, state provider.State) bool {
	outage := s.Books.Account(AccountOf(seat)).Outage
	over := outage == nil || !s.Now.Before(outage.Retry)
	return state == provider.Limited && over || state == provider.LoggedOut && (outage == nil || over && s.Books.Meter(seat.Name).triesLogin())
}
