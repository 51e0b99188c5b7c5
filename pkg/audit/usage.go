package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// Usage is a report from a seat whose transcripts are not on this machine. Repeating or missing one loses nothing,
// as it gives a running total.
type Usage struct {
	Time     time.Time    `json:"time"`
	Seat     string       `json:"seat"`
	Provider rig.Provider `json:"provider"`
	// Total is the seat's tokens since Launch.
	Launch time.Time `json:"launch"`
	Total  int64     `json:"total"`
}

func usageDir(h home.Rig) string { return h.Facts("usage") }

// Append leaves the report for the next pass.
func (u Usage) Append(h home.Rig) error { return seat.AppendDaily(usageDir(h), u.Time, u) }

func (p *pass) readUsage(live *rig.Rig) {
	p.Usage = p.readDays(usageDir(p.state.Home), p.Usage, p.takeUsage)
	if slices.ContainsFunc(live.Seats, func(row rig.Seat) bool { return row.Provider == rig.Command && row.Disabled == "" }) {
		p.observe(unmetered, "", p.now, 0)
	}
}

// takeUsage keeps each launch among the responses, as one that grows.
func (p *pass) takeUsage(line []byte) bool {
	var u Usage
	if json.Unmarshal(line, &u) != nil {
		return true // a line that a power cut tore
	}
	if p.isNext(u.Time) {
		return false
	}
	id, counted := fmt.Sprint("launch/", u.Launch.UnixMilli()), int64(0)
	if p.one("SELECT tokens FROM responses WHERE seat = ? AND id = ?", []any{u.Seat, id}, &counted); u.Total < counted {
		counted = 0 // its agent has started again
	}
	p.exec("INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?)", u.Seat, id, u.Time.UnixMilli(), u.Total)
	if more := u.Total - counted; more > 0 && more <= maxResponse {
		p.book(u.Seat, u.Provider, u.Time, more)
	}
	return true
}
