package landing

import (
	"fmt"
	"strings"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/git"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// pathApproval is the operator's word that one commit may change the paths that they guard.
type pathApproval struct {
	Commit string    `json:"commit"`
	At     time.Time `json:"at"`
}

// operatorApproved also holds for a commit that the operator reviewed themselves.
func operatorApproved(v ledger.View, t *ticket.Ticket) (bool, error) {
	if t.Approval != nil && t.Approval.By == ledger.Operator.Name {
		return true, nil
	}
	approval, found, err := ledger.Get[pathApproval](v, fanned("approvals", t.ID))
	return found && approval.Commit == t.Commit, err
}

// askApproval parks a ticket for the operator. Its notice goes with the parking.
func askApproval(c *ledger.Change, t *ticket.Ticket, guarded []string) error {
	reason := fmt.Sprintf("commit %s changes %s, which needs the operator's own approval", git.Short(t.Commit), text.Some(guarded))
	command := fmt.Sprintf("gitrig landing approve %s --commit %s", t.ID, git.Short(t.Commit))
	c.Raise(notice.Notice{
		Cause: notice.Cause{Kind: notice.Parked, Subject: t.ID}, Ticket: t.ID, Command: command,
		Text: fmt.Sprintf("Ticket %[1]s (%[2]s): %[3]s. Give it with `%[4]s`, or run `gitrig ticket reject %[1]s REASON`.", t.ID, t.Title, reason, command),
	})
	return c.Park(t, ticket.ForApproval, fmt.Sprintf("%s: `%s`", reason, command))
}

// Approve is the operator's approval of a ticket that is parked for it. Commit, if set, is the one that they looked at.
type Approve struct {
	ID     string
	Commit string
}

// Apply puts the ticket back in the train. The approval belongs to its present commit alone.
func (r Approve) Apply(c *ledger.Change) (ledger.Reply, error) {
	if err := operatorOnly(c, "approve a change to guarded paths"); err != nil {
		return ledger.Reply{}, err
	}
	return ledger.On{ID: r.ID}.Move(c, func(t *ticket.Ticket, _ ticket.Actor) error {
		approved, err := operatorApproved(c.View, t)
		switch {
		case err != nil:
			return err
		case !strings.HasPrefix(t.Commit, strings.ToLower(r.Commit)):
			return fault.Refused.Errorf("ticket %s is now at commit %s, not %s: look at that one", t.ID, git.Short(t.Commit), r.Commit)
		case approved && t.State == ticket.Landing:
			return ticket.ErrAlready
		case t.State != ticket.Parked || t.Parking.Kind != ticket.ForApproval:
			return fault.Refused.Errorf("ticket %s is %s, and does not wait for your approval: `gitrig inbox` shows what does", t.ID, t.Where())
		}
		c.Put(fanned("approvals", t.ID), pathApproval{Commit: t.Commit, At: c.Now})
		t.Resume()
		c.SaveWith(t, journal.Entry{Kind: PathsApproved, Text: git.Short(t.Commit), Data: map[string]string{"commit": t.Commit}})
		return nil
	})
}

// OperatorApproval is whichever approval a ticket waits for: of its paths if it is parked for that, or else its review.
type OperatorApproval struct{ ledger.Approve }

// Apply decides under the lock, as the ticket may be parked at any moment.
func (r OperatorApproval) Apply(c *ledger.Change) (ledger.Reply, error) {
	if t, err := c.Ticket(r.ID); err == nil && t.Parking != nil && t.Parking.Kind == ticket.ForApproval {
		return Approve{ID: r.ID, Commit: r.Commit}.Apply(c)
	}
	return r.Approve.Apply(c)
}

func operatorOnly(c *ledger.Change, deed string) error {
	if c.Actor != ledger.Operator {
		return fault.Refused.Errorf("only the operator may %s: ask with `gitrig question ask`", deed)
	}
	return nil
}
