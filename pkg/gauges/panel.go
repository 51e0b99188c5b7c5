package gauges

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gitrig/pkg/foreman"
	"gitrig/pkg/ledger"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// Panel is every reading at once. A nil figure or an empty word is unknown.
type Panel struct {
	At       time.Time    `json:"at"`
	Accounts []Account    `json:"accounts"`
	Seats    []Seat       `json:"seats"`
	Host     foreman.Host `json:"host"`
	Tokens   Tokens       `json:"tokens"`
}

// Account is the readings of one allowance, and whether it may start a ticket.
type Account struct {
	Name     string           `json:"name"`
	Billing  string           `json:"billing"`
	Windows  []Window         `json:"windows"`
	Decision foreman.Decision `json:"decision"`
}

// Window is one reading. A reading of a period that has ended keeps only its age.
type Window struct {
	Name        string     `json:"name"`
	Minutes     int        `json:"minutes"`
	UsedPercent *float64   `json:"used_percent"`
	Resets      *time.Time `json:"resets"`
	AgeSeconds  *int64     `json:"age_seconds"`
}

// Seat is what a seat's agent last said of itself.
type Seat struct {
	Name          string `json:"name"`
	Account       string `json:"account"`
	Model         string `json:"model"`
	Version       string `json:"version"`
	Billing       string `json:"billing"`
	ContextTokens *int64 `json:"context_tokens"`
	ContextWindow *int64 `json:"context_window"`
}

// Tokens is the use that the ceilings count, as provider.Tokens weighs it.
type Tokens struct {
	Today      int64            `json:"today"`
	DayCeiling int64            `json:"day_ceiling"`
	Days       map[string]int64 `json:"days"`
	Tickets    map[string]int64 `json:"tickets"` // those under way
	// Metered holds today's use of each account that pays by the token.
	Metered        map[string]int64 `json:"metered"`
	MeteredCeiling int64            `json:"metered_ceiling"`
	// TicketCeiling parks a ticket.
	TicketCeiling int64 `json:"ticket_ceiling"`
}

// Read takes every reading.
func Read(l *ledger.Ledger) (Panel, error) {
	live, s, err := Current(l)
	if err != nil {
		return Panel{}, err
	}
	p := Panel{At: s.Now, Accounts: []Account{}, Seats: []Seat{}, Host: Host(l.Home), Tokens: Tokens{
		Today: s.Books.Today(s.Now), DayCeiling: live.Limits.DayTokens, TicketCeiling: live.Limits.TicketTokens,
		Days: map[string]int64{}, Tickets: map[string]int64{}, Metered: map[string]int64{}, MeteredCeiling: live.Limits.MeteredTokens,
	}}
	maps.Copy(p.Tokens.Days, s.Books.Days)
	maps.Copy(p.Tokens.Tickets, s.Books.Tickets)
	for name, account := range s.Books.Accounts {
		if account.Metered() {
			p.Tokens.Metered[name] = account.Today(s.Now)
		}
	}
	for _, row := range live.Seats {
		name, agent := foreman.AccountOf(row), seat.Load(l.Home, row.Name).Agent.Gauges
		p.Seats = append(p.Seats, Seat{
			Name: row.Name, Account: name, Model: agent.Model, Version: agent.Version, Billing: agent.Billing,
			ContextTokens: known(agent.ContextTokens), ContextWindow: known(agent.ContextWindow),
		})
		if name != "" && !slices.ContainsFunc(p.Accounts, func(a Account) bool { return a.Name == name }) {
			p.Accounts = append(p.Accounts, readAccount(s, row))
		}
	}
	slices.SortFunc(p.Accounts, func(a, b Account) int { return cmp.Compare(a.Name, b.Name) })
	return p, nil
}

func known(n int64) *int64 {
	if n == 0 {
		return nil
	}
	return &n
}

func readAccount(s *foreman.Situation, spender rig.Seat) Account {
	name := foreman.AccountOf(spender)
	books := s.Books.Account(name)
	windows := slices.Clone(books.Windows)
	for _, minutes := range []int{5 * 60, 7 * 24 * 60} {
		if !slices.ContainsFunc(windows, func(w foreman.Window) bool { return w.Minutes == minutes }) {
			windows = append(windows, foreman.Window{Window: provider.Window{Minutes: minutes}})
		}
	}
	slices.SortFunc(windows, func(a, b foreman.Window) int { return a.Minutes - b.Minutes })
	spender.Name = "" // one more turn than are running now
	account := Account{Name: name, Billing: books.Billing, Decision: s.Admit(spender, foreman.Start)}
	for _, w := range windows {
		shown := Window{Name: w.Name(), Minutes: w.Minutes}
		if !w.ReadAt.IsZero() {
			shown.AgeSeconds = new(max(0, int64(s.Now.Sub(w.ReadAt).Seconds())))
		}
		if w.Known(s.Now) {
			shown.UsedPercent = &w.UsedPercent
			if !w.Resets.IsZero() {
				shown.Resets = &w.Resets
			}
		}
		account.Windows = append(account.Windows, shown)
	}
	return account
}
