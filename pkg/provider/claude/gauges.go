package claude

import "cmp"

// reading is what the status line is told.
type reading struct {
	Version string `json:"version"`
	Model   struct {
		ID string `json:"id"`
	} `json:"model"`
	Cost struct {
		ModelTime int64 `json:"total_api_duration_ms"`
	} `json:"cost"`
	Context struct {
		Used int64 `json:"total_input_tokens"`
		Size int64 `json:"context_window_size"`
	} `json:"context_window"`
	Limits struct {
		FiveHour allowance `json:"five_hour"`
		SevenDay allowance `json:"seven_day"`
	} `json:"rate_limits"`
}

type allowance struct {
	Used   *float64 `json:"used_percentage"`
	Resets int64    `json:"resets_at"`
}

func (a allowance) same(b allowance) bool {
	return a.Resets == b.Resets && (a.Used == nil) == (b.Used == nil) && (a.Used == nil || *a.Used == *b.Used)
}

func (s *session) readGauges(payload []byte) {
	var now reading
	decode(payload, &now)
	gauges := &s.Status.Gauges
	gauges.Version, gauges.Model = cmp.Or(now.Version, gauges.Version), cmp.Or(now.Model.ID, gauges.Model)
	gauges.ContextTokens, gauges.ContextWindow = cmp.Or(now.Context.Used, gauges.ContextTokens), cmp.Or(now.Context.Size, gauges.ContextWindow)
	// The line is also redrawn with no new response, which must not make an old reading look fresh.
	responded := now.Cost.ModelTime != s.reading.Cost.ModelTime
	keep := func(minutes int, is, was allowance) {
		if is.Used != nil && (responded || !is.same(was)) {
			s.Read(minutes, *is.Used, is.Resets)
		}
	}
	keep(5*60, now.Limits.FiveHour, s.reading.Limits.FiveHour)
	keep(7*24*60, now.Limits.SevenDay, s.reading.Limits.SevenDay)
	s.reading = now
}
