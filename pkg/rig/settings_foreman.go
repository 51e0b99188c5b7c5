package rig

import (
	"net/url"
	"strings"
	"time"
)

// ForemanSettings holds the top-level keys of gitrig.yaml that belong to the foreman.
type ForemanSettings struct {
	Limits Limits `json:"limits"`
	Notify Notify `json:"notify"`
}

// Limits is when the foreman holds work back. A ceiling or a threshold of 0 is off.
type Limits struct {
	// Reserve is the percentage of each window that is kept for the operator.
	Reserve float64 `json:"reserve"`
	// Pace spreads a week's quota over the week, and Burst is the percentage that may be used ahead of that.
	Pace  bool    `json:"pace"`
	Burst float64 `json:"burst"`
	// Stagger is the gap between seats that wake after a limit.
	Stagger time.Duration `json:"stagger"`

	// Host switches the three thresholds that follow.
	Host     bool    `json:"host"`
	Load     float64 `json:"load"` // for each core
	MemoryMB int64   `json:"memory_mb"`
	DiskMB   int64   `json:"disk_mb"`

	TicketTokens int64 `json:"ticket_tokens"`
	DayTokens    int64 `json:"day_tokens"`
	// MeteredTokens is a day's ceiling for each account that pays by the token, which no window bounds.
	MeteredTokens int64 `json:"metered_tokens"`
	// Reviews is how many tickets may wait for review, for each reviewer, before no new one starts.
	Reviews int `json:"reviews"`
	// Rounds is how many rejections park a ticket, and Attempts how many returns for any cause.
	Rounds   int `json:"rounds"`
	Attempts int `json:"attempts"`
	// Reminders is how often a seat that stops short of finishing is prompted before its ticket is parked.
	Reminders int `json:"reminders"`
	// FreshTokens is the size of conversation at which a seat between tickets gets a blank session.
	FreshTokens int64 `json:"fresh_tokens"`
}

// Notify is where notices are sent, besides `status`.
type Notify struct {
	Command string `json:"command"`
	Webhook string `json:"webhook"`
}

// DefaultLimits returns the limits of a rig that sets none.
func DefaultLimits() Limits {
	return Limits{
		Reserve: 10, Pace: true, Burst: 20, Stagger: 10 * time.Second,
		Host: true, Load: 2, MemoryMB: 300, DiskMB: 500,
		TicketTokens: 15_000_000, DayTokens: 150_000_000, MeteredTokens: 10_000_000,
		Reviews: 4, Rounds: 3, Attempts: 6, Reminders: 3, FreshTokens: 80_000,
	}
}

func (s *ForemanSettings) check(at Place) {
	s.Limits.check(at.At("limits"))
	s.Notify.check(at.At("notify"))
}

func (l *Limits) check(at Place) {
	const plenty = 1 << 40
	usual := DefaultLimits()
	if !at.At("pace").Present() {
		l.Pace = usual.Pace
	}
	if !at.At("host").Present() {
		l.Host = usual.Host
	}
	bound(at.At("reserve"), &l.Reserve, usual.Reserve, 99)
	bound(at.At("burst"), &l.Burst, usual.Burst, 100)
	bound(at.At("stagger"), &l.Stagger, usual.Stagger, time.Hour)
	bound(at.At("load"), &l.Load, usual.Load, 1000)
	bound(at.At("memory_mb"), &l.MemoryMB, usual.MemoryMB, plenty)
	bound(at.At("disk_mb"), &l.DiskMB, usual.DiskMB, plenty)
	bound(at.At("ticket_tokens"), &l.TicketTokens, usual.TicketTokens, plenty)
	bound(at.At("day_tokens"), &l.DayTokens, usual.DayTokens, plenty)
	bound(at.At("metered_tokens"), &l.MeteredTokens, usual.MeteredTokens, plenty)
	bound(at.At("reviews"), &l.Reviews, usual.Reviews, 100_000)
	bound(at.At("rounds"), &l.Rounds, usual.Rounds, 100)
	bound(at.At("attempts"), &l.Attempts, usual.Attempts, 100)
	bound(at.At("reminders"), &l.Reminders, usual.Reminders, 100)
	bound(at.At("fresh_tokens"), &l.FreshTokens, usual.FreshTokens, plenty)
	if l.Reserve > 0 && l.Reserve < 1 {
		at.At("reserve").Faultf("found %v: the reserve is a percentage, so write %.0f for that share", l.Reserve, l.Reserve*100)
	}
}

// bound gives an absent limit its usual value, and refuses one outside 0 to most.
func bound[T ~int | ~int64 | ~float64](at Place, value *T, usual, most T) {
	if !at.Present() {
		*value = usual
	} else if *value < 0 || *value > most {
		at.Faultf("found %v: write a value from 0 to %v, or leave it out for %v", *value, most, usual)
	}
}

func (n *Notify) check(at Place) {
	n.Command, n.Webhook = strings.TrimSpace(n.Command), strings.TrimSpace(n.Webhook)
	if n.Webhook == "" {
		return
	}
	switch address, err := url.Parse(n.Webhook); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		at.At("webhook").Faultf("not a web address: write one such as https://ntfy.sh/my-topic")
	case address.User != nil:
		at.At("webhook").Faultf("the address holds a login, which every seat and backup would get: use notify.command with a script that reads it from a file")
	}
}
