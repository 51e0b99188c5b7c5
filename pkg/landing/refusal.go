package landing

import (
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
)

// PushRefusal stands while the repository turns the rig's pushes down, as it does for a protected branch.
type PushRefusal struct {
	Said string `json:"said"`
	// Tickets were in the pushes that were refused, the latest last.
	Tickets []string  `json:"tickets"`
	Since   time.Time `json:"since"`
	// Retry is when one ticket is tried again, in case the cause lay in another.
	Retry time.Time `json:"retry"`
	// Rules identifies the project's settings at the time, as a change to them is a reason to try at once.
	Rules string `json:"rules"`
	// Selective is set once the repository has taken another ticket, which shows that it objects to these.
	Selective bool `json:"selective,omitempty"`
}

func (r *round) rules() string {
	p := r.mirror.Project
	return digest(p.Repo, p.Branch, p.Land)
}

// refused stops the line with one notice, or returns a ticket that the repository has singled out.
func (r *round) refused(cars []car, refusal *refusedError) error {
	// A repository also turns a push down when it is busy with another, so a first refusal is tried once more.
	if r.standing.Refusal == nil && r.failures == 0 {
		return refusal
	}
	if old := r.standing.Refusal; old != nil && old.Selective && slices.Contains(old.Tickets, cars[0].ticket.ID) {
		return r.move(cars[0].ticket, func(c *ledger.Change, t *ticket.Ticket) error {
			sendBack(c, t, ticket.Rejected, "The repository takes other tickets, but refuses this one's commits: "+refusal.said, map[string]string{"project": r.project})
			return nil
		})
	}
	return r.update(func(c *ledger.Change) error {
		return amend(c, r.project, func(st *standing) error {
			if st.Refusal == nil {
				st.Refusal = &PushRefusal{Since: c.Now}
			}
			f := st.Refusal
			for _, car := range cars {
				f.Tickets = append(slices.DeleteFunc(f.Tickets, func(id string) bool { return id == car.ticket.ID }), car.ticket.ID)
			}
			f.Said, f.Rules, f.Selective = refusal.said, r.rules(), false
			f.Retry = c.Now.Add(min(max(c.Now.Sub(f.Since), 5*time.Minute), 6*time.Hour))
			c.Raise(notice.Notice{Cause: r.cause(NoticeRefused), Command: retryCommand(r.project), Text: fmt.Sprintf(
				"The repository of %s refuses pushes: %s. If %s is protected, set `land: pull-request` in gitrig.yaml, or let the rig push and run `%s`.",
				r.project, refusal.said, r.target.Branch, retryCommand(r.project))})
			return nil
		})
	})
}

func retryCommand(project string) string { return "gitrig landing retry --project " + project }

// heedRefusal holds the line back until the next try, for which it puts first the ticket that was refused longest ago.
func (r *round) heedRefusal() (wait rest, refused bool, err error) {
	f := r.standing.Refusal
	if f == nil {
		return goOn, false, nil
	}
	waiting := slices.ContainsFunc(r.queue, func(t ticket.Summary) bool { return slices.Contains(f.Tickets, t.ID) })
	if !waiting || f.Rules != r.rules() {
		return goOn, true, r.update(func(c *ledger.Change) error {
			c.Clear(r.cause(NoticeRefused))
			return amend(c, r.project, func(st *standing) error {
				st.Refusal = nil
				return nil
			})
		})
	}
	if left := f.Retry.Sub(clock.Now()); left > 0 && !f.Selective {
		r.activity.NeedsOperator = true
		wait, err = r.wait(left, "the repository refuses pushes (%s); once it takes them, run `%s`", f.Said, retryCommand(r.project))
		return wait, true, err
	}
	slices.SortStableFunc(r.queue, func(a, b ticket.Summary) int { return slices.Index(f.Tickets, a.ID) - slices.Index(f.Tickets, b.ID) })
	if f.Selective {
		slices.Reverse(r.queue)
	}
	return goOn, false, nil
}

// accepted notes that the repository took a ticket.
func (r *round) accepted(c *ledger.Change, st *standing, id string) {
	if f := st.Refusal; f != nil {
		f.Tickets, f.Selective = slices.DeleteFunc(f.Tickets, func(other string) bool { return other == id }), true
		c.Clear(r.cause(NoticeRefused))
	}
}
