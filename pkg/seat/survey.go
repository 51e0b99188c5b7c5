package seat

import (
	"cmp"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/door"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

// Overview is the whole rig at a glance.
type Overview struct {
	Rig     string          `json:"rig"`
	Tick    TickStatus      `json:"tick"`
	Hold    *ledger.Hold    `json:"hold,omitempty"`
	Seats   []Status        `json:"seats"`
	Tickets map[string]int  `json:"tickets"` // unfinished ones by state, with open ones as ready and blocked
	Waits   []Wait          `json:"waits"`
	Notices []notice.Notice `json:"notices"`
}

// TickStatus says whether the rig is supervised. PID is 0 if it is not.
type TickStatus struct {
	PID        int     `json:"pid"`
	AgeSeconds float64 `json:"age_seconds"` // since its last pass
	Trouble    string  `json:"trouble,omitempty"`
}

// Status is one seat at a glance.
type Status struct {
	Name     string          `json:"name"`
	Type     rig.SeatType    `json:"type"`
	Provider rig.Provider    `json:"provider"`
	State    provider.State  `json:"state"`
	Ticket   string          `json:"ticket"`
	Reason   string          `json:"reason"`
	Since    time.Time       `json:"since,omitzero"`
	Pending  string          `json:"pending,omitempty"`
	PID      int             `json:"pid,omitempty"`
	Node     string          `json:"node,omitempty"` // of a seat that runs on a cluster
	Mail     int             `json:"mail"`           // messages that wait for it
	MailSent time.Time       `json:"oldest_mail,omitzero"`
	Gauges   provider.Gauges `json:"gauges,omitzero"`
}

// staleAfter is how old a heartbeat may be for a confined seat, which cannot see the tick's process, to trust it.
const staleAfter = time.Minute

// Supervision returns the state of the tick.
func Supervision(h home.Rig) TickStatus {
	beat := LastHeartbeat(h)
	if beat.At.IsZero() {
		return TickStatus{}
	}
	age := max(0, clock.Now().Sub(beat.At))
	status := TickStatus{AgeSeconds: age.Round(time.Millisecond).Seconds()}
	if beat.Alive() || door.Confined() && age < staleAfter {
		status.PID, status.Trouble = beat.PID, beat.Trouble
	}
	return status
}

// Survey gathers the overview from a view of STATE and from the facts of the moment.
func Survey(h home.Rig, live *rig.Rig, view ledger.View) (Overview, error) {
	o, err := SurveyStored(h, live, view)
	if o.Tick = Supervision(h); o.Tick.PID != 0 {
		o.Waits = Waits(h)
	}
	for i, row := range live.Seats {
		if err == nil {
			o.Seats[i].observe(row, Load(h, row.Name), o.Tick.PID != 0)
		}
	}
	return o, err
}

func (s *Status) observe(row rig.Seat, record Record, supervised bool) {
	s.State, s.Reason, s.Since, s.Pending, s.Gauges = record.State, record.Reason, record.Since, record.Pending, record.Agent.Gauges
	s.Ticket = cmp.Or(s.Ticket, record.Ticket)
	running := record.Launch.Running()
	if running {
		s.PID, s.Node = record.Launch.Runner.PID, record.Node.Name
	}
	switch {
	case supervised:
	case running:
		s.State, s.Reason = provider.Unknown, "the tick is not running; it was last "+string(record.State)
	default:
		s.State, s.Reason, s.Pending = provider.Stopped, cmp.Or(row.Disabled, "the rig is down, until `gitrig up`"), ""
	}
}

// SurveyStored is the part of the overview that git keeps, and so all that is known of the past.
func SurveyStored(h home.Rig, live *rig.Rig, view ledger.View) (o Overview, err error) {
	o = Overview{Rig: h.Name, Seats: []Status{}, Waits: []Wait{}, Tickets: map[string]int{}}
	if o.Hold, err = view.Held(); err != nil {
		return o, err
	}
	if o.Notices, err = view.Notices(); err != nil {
		return o, err
	}
	for name, queue := range map[string]ledger.Queue{
		"ready": ledger.Ready, "blocked": ledger.Blocked, "building": ledger.Building,
		"review": ledger.InReview, "landing": ledger.Landing, "parked": ledger.Parked,
	} {
		if o.Tickets[name], err = view.Count(queue); err != nil {
			return o, err
		}
	}
	held, err := Holdings(view)
	if err != nil {
		return o, err
	}
	for _, row := range live.Seats {
		s := Status{Name: row.Name, Type: row.Type, Provider: row.Provider, State: provider.Unknown}
		if current, ok := Current(held[row.Name]); ok {
			s.Ticket = current.ID
		}
		next, waiting, err := view.NextMail(row.Name)
		if err != nil {
			return o, err
		}
		s.Mail, s.MailSent = waiting, next.Sent
		o.Seats = append(o.Seats, s)
	}
	return o, nil
}

// Holdings returns the tickets in review or being built, by the seat that holds them. Those under "" wait for a desk.
func Holdings(view ledger.View) (map[string][]ticket.Summary, error) {
	held := map[string][]ticket.Summary{}
	for t, err := range view.Tickets(ledger.InReview, ledger.Building) {
		if err != nil {
			return nil, err
		}
		held[t.Seat] = append(held[t.Seat], t)
	}
	return held, nil
}

// Current picks, of the tickets that a seat holds, the one that it is on, or else the one that comes next.
func Current(held []ticket.Summary) (ticket.Summary, bool) {
	for _, t := range held {
		if t.Told == t.Claim {
			return t, true
		}
	}
	if len(held) == 0 {
		return ticket.Summary{}, false
	}
	return held[0], true
}
