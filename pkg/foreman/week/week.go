// Package week plays a week of a deep backlog against the foreman's and the desks' real rules, on a clock of its own.
// It models only the accounts and the length of turns. The tests and the benchmark share it.
package week

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gitrig/pkg/desk"
	"gitrig/pkg/foreman"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

const (
	length = 7 * 24 * time.Hour
	step   = time.Minute
)

// Result is what came of a week. Its percentages are the accounts' true ones, not the rounded readings.
type Result struct {
	Peak     float64 // the highest that any window stood
	Used     float64 // of the weekly window, on the account that used least
	Refusals int     // turns that the provider cut short
	Landed   [7]int  // by day
	// Standstill is the longest time in which nothing landed.
	Standstill time.Duration
}

// allowance is one window as the provider keeps it. A period begins with its first use.
type allowance struct {
	length     time.Duration
	size, used float64 // in ordinary turns
	resets     time.Time
}

type seat struct {
	rig.Seat
	plan      []*allowance
	status    provider.Status
	ticket    *ticket.Summary
	returned  []*ticket.Summary
	left      int     // minutes of its turn
	rate      float64 // ordinary turns a minute
	lastGiven time.Time
}

type world struct {
	foreman.Situation
	random   *rand.Rand
	began    time.Time
	lastLand time.Time
	seats    []*seat
	reviews  []*ticket.Summary
	result   Result
}

// Play runs 22 seats, half on each of two plans, for a week. The same seed gives the same week.
func Play(limits rig.Limits, seed uint64) Result {
	began := time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)
	w := &world{
		Situation: foreman.Situation{Now: began, Limits: limits, Books: &foreman.Books{}, Running: map[string]bool{}},
		random:    rand.New(rand.NewPCG(seed, 0)), began: began, lastLand: began,
	}
	// The plans differ in size, and in how many full 5-hour windows make a week.
	w.staff(rig.Claude, 80, 700)
	w.staff(rig.Codex, 90, 400)
	for ; w.Now.Sub(began) < length; w.Now = w.Now.Add(step) {
		w.route()
		for _, s := range w.seats {
			w.work(s)
		}
		w.result.Standstill = max(w.result.Standstill, w.Now.Sub(w.lastLand))
	}
	w.result.Used = math.Inf(1)
	for _, s := range w.seats {
		w.result.Used = min(w.result.Used, 100*s.plan[1].used/s.plan[1].size)
	}
	return w.result
}

func (w *world) staff(on rig.Provider, fiveHours, weekly float64) {
	plan := []*allowance{{length: 5 * time.Hour, size: fiveHours}, {length: length, size: weekly}}
	for i := range 11 {
		role := rig.Builder
		if i >= 7 {
			role = rig.Reviewer
		}
		s := &seat{Seat: rig.Seat{Name: fmt.Sprintf("%s-%s%d", role, on, i), Type: role, Tier: rig.Standard, Provider: on}, plan: plan}
		s.status = provider.Status{State: provider.Idle, Gauges: provider.Gauges{Billing: provider.Subscription}}
		w.seats, w.Table = append(w.seats, s), append(w.Table, s.Seat)
		w.Books.Observe(s.Seat, s.status, w.Now)
	}
}

// route does what the tick does: it wakes seats that hold work, then hands out reviews, then new tickets.
func (w *world) route() {
	for _, s := range w.seats {
		if s.ticket == nil && len(s.returned) > 0 {
			s.ticket, s.returned = s.returned[0], s.returned[1:]
		}
		if s.ticket != nil && !w.Running[s.Name] && w.Admit(s.Seat, foreman.Finish).Go() {
			w.begin(s, s.ticket)
		}
	}
	for len(w.reviews) > 0 && w.give(rig.Reviewer, w.reviews[0]) {
		w.reviews = w.reviews[1:]
	}
	for more := true; more; {
		more = w.give(rig.Builder, &ticket.Summary{State: ticket.Open})
	}
}

func (w *world) give(role rig.SeatType, t *ticket.Summary) bool {
	table := make([]desk.Desk, len(w.seats))
	// Idle seats of one type on one account all get the same answer.
	answers := map[rig.Provider]desk.Desk{}
	for i, s := range w.seats {
		table[i] = desk.Desk{Seat: s.Seat, LastGiven: s.lastGiven}
		if s.ticket != nil {
			table[i].Load = 1
		}
		if s.Type != role || w.Running[s.Name] {
			continue
		}
		answer, asked := answers[s.Provider]
		if !asked {
			d := w.Admit(s.Seat, foreman.UsualWork(role))
			w.Waits(d)
			answer = desk.Desk{Wait: string(d.Cause), Away: d.Long(w.Now), Tight: w.Tight(s.Seat)}
			answers[s.Provider] = answer
		}
		table[i].Wait, table[i].Away, table[i].Tight = answer.Wait, answer.Away, answer.Tight
	}
	choice := desk.Choose(role, *t, table)
	if choice.Free {
		w.begin(w.named(choice.Seat), t)
	}
	return choice.Free
}

func (w *world) named(name string) *seat {
	return w.seats[slices.IndexFunc(w.seats, func(s *seat) bool { return s.Name == name })]
}

// begin starts a turn. Sizes are log-normal: one in twenty is over twice the mean, and a review is half a build.
func (w *world) begin(s *seat, t *ticket.Summary) {
	const spread = 0.5
	size := math.Exp(spread*w.random.NormFloat64() - spread*spread/2)
	if s.Type == rig.Reviewer {
		size /= 2
	}
	s.ticket, s.lastGiven, s.left = t, w.Now, 1+int(15*size)
	s.rate, s.status.State, s.status.Limit = size/float64(s.left), provider.Busy, nil
	w.Started(s.Seat, "")
}

// work plays one minute of a seat's turn. Readings are whole percentages, rounded down.
func (w *world) work(s *seat) {
	if s.status.State != provider.Busy {
		return
	}
	for _, a := range s.plan {
		if !w.Now.Before(a.resets) {
			a.used, a.resets = 0, w.Now.Add(a.length)
		}
		if a.used >= a.size {
			s.status.State, s.status.Limit = provider.Limited, &provider.Limit{Kind: provider.Spent, At: w.Now, Resets: a.resets}
		}
	}
	if s.status.State == provider.Limited {
		w.result.Refusals++
		delete(w.Running, s.Name)
	} else {
		w.spend(s)
	}
	w.Books.Observe(s.Seat, s.status, w.Now)
}

func (w *world) spend(s *seat) {
	const tokensInTurn = 60_000
	s.status.Gauges.Tokens += int64(s.rate * tokensInTurn)
	s.status.Gauges.Windows = nil
	for _, a := range s.plan {
		a.used = min(a.used+s.rate, a.size)
		percent := 100 * a.used / a.size
		w.result.Peak = max(w.result.Peak, percent)
		s.status.Gauges.Windows = append(s.status.Gauges.Windows,
			provider.Window{Minutes: int(a.length.Minutes()), UsedPercent: math.Floor(percent), Resets: a.resets, ReadAt: w.Now})
	}
	if s.left--; s.left > 0 {
		return
	}
	t := s.ticket
	s.ticket, s.status.State = nil, provider.Idle
	delete(w.Running, s.Name)
	if s.Type == rig.Builder {
		t.State, t.Builder, t.Writers = ticket.Review, s.Name, []string{s.Name}
		w.reviews = append(w.reviews, t)
		w.InReview++
		return
	}
	w.InReview--
	// One review in five is a rejection.
	if builder := w.named(t.Builder); w.random.IntN(5) == 0 {
		t.State, builder.returned = ticket.Building, append(builder.returned, t)
		return
	}
	w.result.Landed[w.Now.Sub(w.began)/(length/7)]++
	w.lastLand = w.Now
}
