package foreman

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// Work is what a turn is for. The nearer it is to finishing, the fewer rules hold it back.
type Work int

// The kinds of work.
const (
	Start  Work = iota // a ticket that no one has begun
	Finish             // a review, a fix, a conflict or a reminder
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

// WorkOn is the kind of work that a ticket's next turn is.
func WorkOn(t ticket.Summary) Work {
	if t.State != ticket.Review && t.Told == 0 && t.Returned == "" {
		return Start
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
		ask.owed = meter.CutShort
	}
	for _, other := range s.Table {
		if AccountOf(other) != name {
			continue
		}
		if ask.seats++; s.Running[other.Name] && other.Name != seat.Name {
			ask.turns++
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

// request is one question to the rules.
type request struct {
	*Situation
	work    Work
	name    string
	account *Account
	owed    bool // the seat's last turn was cut short
	seats   int  // on the account
	turns   int  // that the account would be running, with this one
}

func (r request) until(t time.Time, d Decision) Decision {
	d.Until, d.Lifts = t, "at "+When(t, r.Now)+d.Lifts
	return d
}

func (r request) outage() Decision {
	o := r.account.Outage
	if o == nil {
		return Decision{}
	}
	d := Decision{Cause: o.Cause, Account: r.name, Override: "`gitrig resume --account " + r.name + "`"}
	retry := o.Retry
	switch {
	case o.Cause == LoggedOut && !r.owed:
		retry = time.Time{} // the agents themselves notice a new login
	case r.Now.Before(retry):
	case o.NeedsOperator() && r.turns > 1 && r.Now.Before(r.account.LastStart.Add(time.Minute)):
		retry = r.account.LastStart.Add(time.Minute) // whether the operator has acted is for one seat to find out
	default:
		return Decision{}
	}
	switch o.Cause {
	case Spent:
		d.Reason = fmt.Sprintf("the %s account's quota is spent", r.name)
	case NoCredit:
		d.Reason, d.Lifts, d.Until = fmt.Sprintf("the %s account has no credit", r.name), "when credit is added", retry
		return d
	case LoggedOut:
		d.Reason, d.Lifts, d.Until = fmt.Sprintf("the %s account is logged out", r.name), "when you log in", retry
		return d
	default:
		d.Reason = fmt.Sprintf("the %s account is throttled", r.name)
	}
	return r.until(retry, d)
}

func (s *Situation) ceiling() float64 { return 100 - s.Limits.Reserve }

// fits reports whether some turns can run in a window without reaching the reserve.
func (r request) fits(w Window, turns int) bool {
	need := w.need(turns)
	if r.work == Start {
		// Leave room for its review, and for those of the tickets that are already being built.
		need = w.need(2 * turns)
	}
	if turns == 1 {
		// However dear turns have been, an idle account with a nearly empty window may try one.
		need = min(need, r.ceiling()/2)
	}
	return w.UsedPercent+need <= r.ceiling()
}

func (r request) reserve() Decision {
	var held Decision
	for _, w := range r.account.Windows {
		if r.Limits.Reserve == 0 || !w.Known(r.Now) || r.fits(w, r.turns) {
			continue
		}
		d := Decision{Cause: Reserve, Account: r.name, Override: "limits.reserve", Lifts: "when a running turn ends", Reason: fmt.Sprintf(
			"the %s account's %s window is %.0f%% used, and more work could eat into the %.4g%% reserve", r.name, w.Name(), w.UsedPercent, r.Limits.Reserve)}
		if !r.fits(w, 1) {
			d.Lifts = ""
			d = r.until(w.Ends(), d)
		}
		if held.Go() || d.Until.After(held.Until) {
			held = d
		}
	}
	return held
}

func (s *Situation) paces(w Window) bool { return s.Limits.Pace && w.Length() > day && w.Known(s.Now) }

func (r request) pace() Decision {
	for _, w := range r.account.Windows {
		if r.work != Start || !r.paces(w) {
			continue
		}
		expected := w.UsedPercent + float64(r.turns-1)*w.TurnCost()
		if line := w.paced(r.Now, r.Limits.Burst, r.ceiling()); expected > line && line < r.ceiling() {
			return r.until(w.pacedAt(expected, r.Limits.Burst, r.ceiling()), Decision{
				Cause: Pace, Account: r.name, Override: "limits.burst, or limits.pace: false",
				Reason: fmt.Sprintf("the %s account's %s window is %.0f%% used, which is ahead of the pace that makes it last", r.name, w.Name(), w.UsedPercent),
			})
		}
	}
	return Decision{}
}

func (r request) dayTokens() Decision {
	most, near := r.Limits.DayTokens, "has reached"
	if r.work == Start {
		most, near = most-most/10, "is too near"
	}
	if most == 0 || r.Books.Today(r.Now) < most {
		return Decision{}
	}
	year, month, date := r.Now.Date()
	return r.until(time.Date(year, month, date+1, 0, 0, 0, 0, r.Now.Location()), Decision{
		Cause: DayTokens, Override: "limits.day_tokens",
		Reason: fmt.Sprintf("today's use %s the ceiling of %s tokens", near, humanize.Comma(r.Limits.DayTokens)),
	})
}

func (r request) host() Decision {
	if d := r.Host.short(r.Limits); !d.Go() || len(r.Running) < ownShare {
		return d
	}
	if r.work == Start {
		return r.Host.loaded(r.Limits, 1)
	}
	return r.Host.loaded(r.Limits, 2)
}

func (r request) reviews() Decision {
	if r.work != Start {
		return Decision{}
	}
	most := 0
	for _, seat := range r.Table {
		if seat.Type == rig.Reviewer && seat.Disabled == "" {
			most += r.Limits.Reviews
		}
	}
	if most == 0 || r.InReview < most {
		return Decision{}
	}
	return Decision{
		Cause: Reviews, Reason: fmt.Sprintf("the queue for review is at its cap of %d", most),
		Lifts: "when a review ends", Override: "limits.reviews",
	}
}

// The turns that may run on a plan with no reading, and how long the rest wait for one.
const (
	probeTurns    = 2
	probePatience = 30 * time.Second
)

func (r request) reading() Decision {
	giveUp := r.account.Probed.Add(probePatience)
	if r.Limits.Reserve == 0 || r.turns <= probeTurns || !r.account.blind(r.Now) || !r.Now.Before(giveUp) {
		return Decision{}
	}
	return r.until(giveUp, Decision{
		Cause: NoReading, Account: r.name, Lifts: ", or with the first reading", Override: "limits.reserve: 0",
		Reason: fmt.Sprintf("the %s account has no reading yet, and the turns now running will bring one", r.name),
	})
}

func (r request) stagger() Decision {
	over := r.account.Woken.Add(time.Duration(r.seats) * r.Limits.Stagger)
	next := r.account.LastStart.Add(r.Limits.Stagger)
	if r.turns == 1 || !r.Now.Before(over) || !r.Now.Before(next) {
		return Decision{}
	}
	return r.until(next, Decision{
		Cause: Stagger, Account: r.name, Override: "limits.stagger",
		Reason: fmt.Sprintf("the %s account's seats are waking one at a time", r.name),
	})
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
