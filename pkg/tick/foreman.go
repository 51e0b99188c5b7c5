package tick

import (
	"gitrig/pkg/desk"
	"gitrig/pkg/provider"
	"gitrig/pkg/ticket"
)

type foremanState struct{}

// runForeman runs beside the loop.
func (t *Tick) runForeman() {}

// gauge is called with each report; before is the seat's previous status.
func (t *Tick) gauge(*occupant, provider.Status) {}

// weigh is the first duty of a pass.
func (p *pass) weigh() error { return nil }

// admitDesk decides whether a desk may be given another ticket.
func (p *pass) admitDesk(*occupant, *desk.Desk) {}

// mayTurn decides whether a listening seat may be offered any message.
func (p *pass) mayTurn(s *occupant) bool { return s.Agent.State == provider.Idle }

// mayHandOver decides whether a seat may be told of a ticket that it holds.
func (p *pass) mayHandOver(*occupant, ticket.Summary) bool { return true }
