package ledger

import (
	"gitrig/pkg/environment"
	"gitrig/pkg/fault"
	"gitrig/pkg/ticket"
)

// CheckAvailable refuses to give a ticket to a seat whose environment is not available in the ticket's project.
func (c *Change) CheckAvailable(name string, t *ticket.Ticket) error {
	if name == "" || !(Actor{Name: name}).IsSeat() {
		return nil
	}
	live, err := c.Live()
	if err != nil {
		return err
	}
	seat, err := live.Seat(name)
	if err != nil || seat.Environment == "" {
		return err
	}
	env, err := environment.ForSeat(live, seat)
	if err == nil && !env.AvailableIn(t.Project) {
		err = fault.Refused.Errorf("%s cannot have ticket %s: its environment %s %w in project %s; `gitrig env edit %s --project %s` adds it",
			name, t.ID, env.Slug, environment.ErrUnavailable, t.Project, env.Argument(), t.Project)
	}
	return err
}
