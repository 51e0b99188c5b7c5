package foreman

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
)

// AccountVariable is the key of a seat's env that names the account that the seat spends.
const AccountVariable = "QUOTA_ACCOUNT"

// AccountOf names the allowance that a seat spends: its provider's, unless its env gives it a login of its own.
// It is empty for a seat that spends none that gitrig knows of.
func AccountOf(seat rig.Seat) string {
	if name := seat.Env[AccountVariable]; name != "" {
		return name
	}
	var logins []string
	switch seat.Provider {
	case rig.Claude:
		logins = []string{"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"}
	case rig.Codex:
		logins = []string{"CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"}
	case rig.Managed:
	default:
		return ""
	}
	var own []string
	for _, name := range logins {
		if value := seat.Env[name]; value != "" {
			own = append(own, name+"="+value)
		}
	}
	if own == nil {
		return string(seat.Provider)
	}
	return fmt.Sprintf("%s-%.3x", seat.Provider, sha256.Sum256([]byte(strings.Join(own, "\n"))))
}

// Account is all that is known of one allowance.
type Account struct {
	Billing string   `json:"billing,omitempty"`
	Windows []Window `json:"windows,omitempty"` // shortest first
	Outage  *Outage  `json:"outage,omitempty"`
	// Forgotten is when the operator last asked to try again. Nothing from before it counts.
	Forgotten time.Time `json:"forgotten,omitzero"`
	// Held is set from when the account runs out until the next turn starts, which begins the stagger.
	Held      bool      `json:"held,omitempty"`
	Woken     time.Time `json:"woken,omitzero"`
	LastStart time.Time `json:"last_start,omitzero"`
	// Probed is when the first turn started that has not yet brought a reading.
	Probed time.Time `json:"probed,omitzero"`
	// Tokens is what it used on Date, the last local date on which it used any.
	Date   string `json:"date,omitempty"`
	Tokens int64  `json:"tokens,omitempty"`
}

// Metered reports whether the account is known to be no plan, so that each token may be charged for.
func (a *Account) Metered() bool { return a.Billing != "" && a.Billing != provider.Subscription }

// Today returns the tokens that the account has used on now's date.
func (a *Account) Today(now time.Time) int64 {
	if a.Date != now.Format(time.DateOnly) {
		return 0
	}
	return a.Tokens
}

// Outage is a refusal by the model's provider. It stands until a turn gets through.
type Outage struct {
	Cause  Cause     `json:"cause"` // Throttled, Spent, NoCredit or LoggedOut
	Reason string    `json:"reason"`
	Seat   string    `json:"seat"`
	At     time.Time `json:"at"`
	// Retry is when a seat may try again.
	Retry   time.Time `json:"retry"`
	Strikes int       `json:"strikes"`
}

// NeedsOperator reports whether waiting will not end the outage.
func (o *Outage) NeedsOperator() bool { return o != nil && o.Cause.NeedsOperator() }

func (a *Account) read(r provider.Window) {
	if !usable(r) || !r.ReadAt.After(a.Forgotten) {
		return
	}
	i, found := slices.BinarySearchFunc(a.Windows, r.Minutes, func(w Window, minutes int) int { return w.Minutes - minutes })
	if !found {
		// An agent in a sandbox can report what it likes, and must not be able to grow the books.
		if len(a.Windows) >= 8 {
			return
		}
		a.Windows = slices.Insert(a.Windows, i, Window{})
	}
	a.Windows[i].merge(r)
	if !a.blind(r.ReadAt) && r.ReadAt.After(a.Probed) {
		a.Probed = time.Time{}
	}
}

// blind reports whether the account has windows and the rig does not know where one of them stands. An old reading
// is only the least that is used, since the operator spends the same plan.
func (a *Account) blind(now time.Time) bool {
	if len(a.Windows) == 0 {
		return a.Billing == provider.Subscription
	}
	return slices.ContainsFunc(a.Windows, func(w Window) bool { return !w.Known(now) || now.Sub(w.ReadAt) > sitting })
}

// gravity orders the causes of an outage, so that a passing one does not hide a lasting one.
func gravity(c Cause) int { return slices.Index([]Cause{Throttled, Spent, NoCredit, LoggedOut}, c) }

// refuse records an outage. Seats that meet the same one together count as one strike.
func (a *Account) refuse(o Outage, resets time.Time) {
	if !o.At.After(a.Forgotten) {
		return
	}
	if was := a.Outage; was != nil {
		standing := o.At.Before(was.Retry)
		if standing && gravity(o.Cause) <= gravity(was.Cause) && !resets.After(was.Retry) {
			return
		}
		if !standing && o.Cause == was.Cause {
			o.Strikes = was.Strikes
		}
	}
	o.Strikes++
	switch {
	case o.Cause == Throttled:
		o.Retry = o.At.Add(Backoff(o.Strikes, 5*time.Second, 5*time.Minute))
	case o.Cause == Spent && resets.After(o.At) && resets.Before(o.At.Add(32*day)):
		o.Retry = resets
	case o.Cause == Spent:
		o.Retry = o.At.Add(Backoff(o.Strikes, time.Minute, time.Hour))
	default:
		// A refused turn costs nothing, and finds a top-up or a new login that no one announced.
		o.Retry = o.At.Add(30 * time.Minute)
	}
	a.Outage, a.Held = &o, true
}

// gotThrough ends an outage from before a turn that the model has answered.
func (a *Account) gotThrough(began time.Time) {
	if a.Outage != nil && began.After(a.Outage.At) {
		a.Outage = nil
	}
}

// Forget drops the readings and the outage from before a time, at the operator's word.
func (a *Account) Forget(at time.Time) {
	if !at.After(a.Forgotten) {
		return
	}
	a.Forgotten, a.Probed = at, time.Time{}
	a.Windows = slices.DeleteFunc(a.Windows, func(w Window) bool { return !w.ReadAt.After(at) })
	if a.Outage != nil && !a.Outage.At.After(at) {
		a.Outage = nil
	}
}

// Backoff is the wait after some failures in a row: first after one, doubling up to most.
func Backoff(failures int, first, most time.Duration) time.Duration {
	wait := first
	for ; failures > 1 && wait < most; failures-- {
		wait *= 2
	}
	return min(wait, most)
}
