package audit

import (
	"context"
	"slices"
	"time"

	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// Digest is what came of a stretch of time.
type Digest struct {
	From time.Time `json:"from"`
	// Landed and Failed are oldest first. A ticket has failed if it was sent back or given up on, and is so still.
	Landed []Event `json:"landed"`
	Failed []Event `json:"failed"`
	// Tokens is by provider, Quota by window, and Hours and HoursLost by cause.
	Tokens    Reading `json:"tokens"`
	Quota     Reading `json:"quota"`
	Hours     Reading `json:"seat_hours"`
	HoursLost Reading `json:"hours_lost"`
	// UnwatchedHours is the part of the time in which the auditor was not looking, and no seat's hours were counted.
	UnwatchedHours float64 `json:"unwatched_hours"`
	FailingProbes  []Probe `json:"failing_probes"`
}

// Event is the last thing of note that happened to a ticket.
type Event struct {
	Ticket string       `json:"ticket"`
	Title  string       `json:"title"`
	State  ticket.State `json:"state"`
	Time   time.Time    `json:"time"`
	Text   string       `json:"text"`
}

// Digest sums up the given length of time before now. It starts a little earlier, where a sample does.
func (s *Store) Digest(ctx context.Context, view ledger.View, length time.Duration, now time.Time) (Digest, error) {
	report, err := s.Report(ctx, Last(length, now), now)
	if err != nil {
		return Digest{}, err
	}
	hours := report.Number(SeatHours)
	d := Digest{
		From: report.From, Landed: []Event{}, Failed: []Event{}, UnwatchedHours: max(0, now.Sub(report.From)-report.Watched).Hours(),
		Tokens: report.Number(TokensByProvider), Quota: report.Number(QuotaUsed), Hours: hours, HoursLost: hours.Only(Lost...),
	}
	failing, err := FailingProbes(s.home)
	if d.FailingProbes = append([]Probe{}, failing...); err != nil {
		return d, err
	}
	seen := map[string]bool{}
	for entry, err := range view.LatestEntries() {
		if err != nil {
			return d, err
		}
		if entry.Time.Before(d.From) {
			break
		}
		landed := entry.Kind == journal.TicketLanded
		if !landed && (seen[entry.Ticket] || !isSetback(entry)) {
			continue
		}
		seen[entry.Ticket] = true
		t, err := view.Ticket(entry.Ticket)
		if err != nil {
			return d, err
		}
		event := Event{Ticket: t.ID, Title: t.Title, State: t.State, Time: entry.Time, Text: entry.Text}
		if landed {
			d.Landed = append(d.Landed, event)
		} else if t.State == ticket.Parked && t.Parking.Kind == ticket.ForRepair || t.Returned != "" && !t.State.Ended() {
			d.Failed = append(d.Failed, event)
		}
	}
	slices.Reverse(d.Landed)
	slices.Reverse(d.Failed)
	return d, nil
}

func isSetback(entry journal.Entry) bool {
	return entry.Kind == journal.TicketRejected || entry.Kind == journal.TicketReturned ||
		entry.Kind == journal.TicketParked && entry.Data["kind"] == string(ticket.ForRepair)
}
