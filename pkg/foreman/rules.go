package foreman

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// request is one question to the rules.
type request struct {
	*Situation
	work    Work
	name    string
	account *Account
	turns   int // that the account would be running, with this one

	triesLogin bool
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
	case o.Cause == LoggedOut && !r.triesLogin:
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

// dayTokens applies the rig's ceiling for a day, and then that of an account that pays by the token.
func (r request) dayTokens() Decision {
	under := func(used, ceiling int64, d Decision, whose string) Decision {
		most, near := ceiling, "has reached"
		if r.work == Start {
			most, near = most-most/10, "is too near"
		}
		if most == 0 || used < most {
			return Decision{}
		}
		year, month, date := r.Now.Date()
		d.Cause, d.Reason = DayTokens, fmt.Sprintf("today's use%s %s the ceiling of %s tokens", whose, near, humanize.Comma(ceiling))
		return r.until(time.Date(year, month, date+1, 0, 0, 0, 0, r.Now.Location()), d)
	}
	if d := under(r.Books.Today(r.Now), r.Limits.DayTokens, Decision{Override: "limits.day_tokens"}, ""); !d.Go() || !r.account.Metered() {
		return d
	}
	return under(r.account.Today(r.Now), r.Limits.MeteredTokens, Decision{Account: r.name, Override: "limits.metered_tokens"},
		fmt.Sprintf(" of the %s account, which pays by the token,", r.name))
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
	most := r.counted().reviewers * r.Limits.Reviews
	if r.work != Start || most == 0 || r.InReview < most {
		return Decision{}
	}
	return Decision{
		Cause: Reviews, Reason: fmt.Sprintf("the queue for review is at its cap of %d", most),
		Lifts: "when a review ends", Override: "limits.reviews",
	}
}

// The turns that may run on a plan with no recent reading, and how long the rest wait for one.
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
		Reason: fmt.Sprintf("the %s account has no recent reading, and the turns now running will bring one", r.name),
	})
}

func (r request) stagger() Decision {
	over := r.account.Woken.Add(time.Duration(r.counted().seats[r.name]) * r.Limits.Stagger)
	next := r.account.LastStart.Add(r.Limits.Stagger)
	if r.turns == 1 || !r.Now.Before(over) || !r.Now.Before(next) {
		return Decision{}
	}
	return r.until(next, Decision{
		Cause: Stagger, Account: r.name, Override: "limits.stagger",
		Reason: fmt.Sprintf("the %s account's seats are waking one at a time", r.name),
	})
}
