package foreman

import (
	"gitrig/pkg/journal"
	"gitrig/pkg/notice"
)

// The foreman's events.
const (
	HoldBegan      journal.Kind = "foreman.hold"
	HoldLifted     journal.Kind = "foreman.go"
	AccountRetried journal.Kind = "account.retried"
	SeatReminded   journal.Kind = "seat.reminded"
	SeatHalted     journal.Kind = "seat.halted"
	TicketTokens   journal.Kind = "ticket.tokens"
)

// The foreman's notices.
const (
	AccountHeld    notice.Kind = "account-held"
	RigHeld        notice.Kind = "rig-held"
	SeatStuck      notice.Kind = "seat-stuck"
	WatchdogFailed notice.Kind = "watchdog-failed"
)
