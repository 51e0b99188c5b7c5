package landing

import (
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// OperatorApproval is whichever approval a ticket waits for: of its paths if it is parked for that, or else its review.
type OperatorApproval struct{ ledger.Approve }

// Apply decides under the lock, as the ticket may be parked at any moment.
func (r OperatorApproval) Apply(c *ledger.Change) (ledger.Reply, error) {
	if t, err := c.Ticket(r.ID); err == nil && t.Parking != nil && t.Parking.Kind == ticket.ForApproval {
		return Approve{ID: r.ID, Commit: r.Commit}.Apply(c)
	}
	return r.Approve.Apply(c)
}
