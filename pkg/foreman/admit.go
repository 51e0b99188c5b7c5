package foreman

import (
	"math"
	"slices"
	"time"

	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// Work is what a turn is for. The nearer it is to finishing, the fewer rules hold it back.
type Work int

// The kinds of work.
const (
	Start  Work = iota // a ticket that no one has begun
	Finish             // a review, a fix, a conflict, a reminder or a ticket of priority 0
	Mail               // from a seat or a watchdog
	Asked              // the operator's own message: the reserve is theirs to spend
)

// UsualWork is what a seat of this type is most often given.
func UsualWork(t rig.SeatType) Work {
	switch {
	case t == rig.Builder:
		return Start
	case t.IsDesk():
		return Finish
	}
	return Mail
}

// WorkToBegin is the kind of work that a ticket from the ready queue is. One of priority 0 is not paced, as all
// others may wait for it: the repair of a red target is one.
func WorkToBegin(t ticket.Summary) Work {
	if t.Priority == 0 {
		return Finish
	}
	return Start
}

// WorkOn is the kind of work that a ticket's next turn is.
func WorkOn(t ticket.Summary) Work {
	if t.State != ticket.Review && t.Told == 0 && t.Returned == "" {
		return WorkToBegin(t)
	}
	return Finish
}

// Situation is all that admission looks at.
type Situation struct {
	Now    time.Time // in the operator's zone, whose midnight starts a day
	Limits rig.Limits
	Table  []rig.Seat
	Books  *Books
	Host   Host
	// Running holds the seats that are in a turn, or are about to be.
	Running map[string]bool
	// InReview is the number of tickets that are in review or wait for it.
	InReview int
	// Paused and Draining describe the operator's holds, if they stand.
	Paused, Draining string

	census *census
}

// census is the table, counted once, so that a decision costs no more in a large rig.
type census struct {
	accountOf map[string]string
	seats     map[string]int // by account
	reviewers int
}

func (s *Situation) counted() *census {
	if s.census == nil {
		s.census = &census{accountOf: map[string]string{}, seats: map[string]int{}}
		for _, seat := range s.Table {
			if name := AccountOf(seat); name != "" {
				s.census.accountOf[seat.Name] = name
				s.census.seats[name]++
			}
			if seat.Type == rig.Reviewer && seat.Disabled == "" {
				s.census.reviewers++
			}
		}
	}
	return s.census
}

// Admit decides whether a seat may be given a turn now. Of several holds it names the most lasting.
func (s *Situation) Admit(seat rig.Seat, work Work) Decision {
	if s.Paused != "" {
		return Decision{Cause: Operator, Reason: s.Paused}
	}
	if s.Draining != "" && work <= Finish {
		return Decision{Cause: Operator, Reason: s.Draining}
	}
	name := AccountOf(seat)
	ask := request{Situation: s, work: work, name: name, account: s.Books.Account(name), turns: 1}
	if meter := s.Books.Meters[seat.Name]; meter != nil {
		ask.triesLogin = meter.triesLogin()
	}
	if name != "" {
		accountOf := s.counted().accountOf
		for other := range s.Running {
			if other != seat.Name && accountOf[other] == name {
				ask.turns++
			}
		}
	}
	rules := []func() Decision{ask.outage, ask.reserve, ask.dayTokens, ask.pace, ask.host, ask.reviews, ask.reading, ask.stagger}
	if work == Asked {
		rules = []func() Decision{ask.outage, ask.stagger}
	}
	var held Decision
	for _, rule := range rules {
		if d := rule(); held.Go() || !held.Until.IsZero() && d.Until.After(held.Until) && !held.Cause.NeedsOperator() {
			held = d
		}
	}
	return held
}

// AdmitAny decides whether a new ticket may start at any builder's desk. If not, it names the hold that lifts first.
func (s *Situation) AdmitAny() Decision {
	var holds []Decision
	for _, seat := range s.Table {
		if seat.Type == rig.Builder && seat.Disabled == "" {
			d := s.Admit(seat, Start)
			if d.Go() {
				return d
			}
			holds = append(holds, d)
		}
	}
	if holds == nil {
		return s.Admit(rig.Seat{}, Start)
	}
	if slices.ContainsFunc(holds, func(d Decision) bool { return !d.Cause.NeedsOperator() }) {
		holds = slices.DeleteFunc(holds, func(d Decision) bool { return d.Cause.NeedsOperator() })
	}
	return slices.MinFunc(holds, func(a, b Decision) int { return a.Until.Compare(b.Until) })
}

// Started records that a seat is being given a turn, about a ticket or none, so that the next decision allows for it.
func (s *Situation) Started(seat rig.Seat, about string) {
	s.Running[seat.Name] = true
	s.Books.start(seat, about, s.Now)
}

// Waits records that work is waiting on a hold, so that the seats of an account that has run out wake in a stagger.
func (s *Situation) Waits(d Decision) {
	if d.Cause == Reserve && !d.Until.IsZero() {
		s.Books.Account(d.Account).Held = true
	}
}

// room is how many points an account is below the nearest line that would hold new work, if that is known.
func (s *Situation) room(account *Account) (points float64, known bool) {
	points = math.Inf(1)
	for _, w := range account.Windows {
		if !w.Known(s.Now) {
			continue
		}
		line := s.ceiling()
		if s.paces(w) {
			line = w.paced(s.Now, s.Limits.Burst, line)
		}
		points, known = min(points, max(0, line-w.UsedPercent)), true
	}
	return points, known
}

// Tight reports whether a seat's account has markedly less room than another. An unknown one is not compared.
func (s *Situation) Tight(seat rig.Seat) bool {
	own, known := s.room(s.Books.Account(AccountOf(seat)))
	for _, other := range s.Books.Accounts {
		if room, compared := s.room(other); known && compared && other.Outage == nil && room > 2*own+2 {
			return true
		}
	}
	return false
}
