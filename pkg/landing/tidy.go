package landing

import (
	"context"
	"errors"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/mirror"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// tidyEvery keeps the tidying of a busy rig's mirrors to one go for many landings.
const tidyEvery = time.Minute

// tidier returns the chore that keeps the mirrors quick: it forgets the refs of landed tickets, and packs.
func (t *train) tidier(ctx context.Context) func() error {
	last := clock.Now()
	return func() error {
		if clock.Now().Sub(clock.Past(last)) < tidyEvery || !t.landed.Swap(false) {
			return nil
		}
		last = clock.Now()
		live, err := t.ledger.Live()
		if err != nil {
			return err
		}
		view, err := t.ledger.View()
		if err != nil {
			return err
		}
		landed := func(id string) bool {
			t, err := view.Ticket(id)
			return err == nil && t.ID == id && t.State == ticket.Done && t.Commit != ""
		}
		for project := range live.Projects {
			if m, _ := mirror.Of(t.ledger.Home, live, project); m.Exists() {
				err = errors.Join(err, m.Forget(ctx, landed, "refs/heads/"+ticket.BranchPrefix, mirror.SubmittedRefs, seat.UnfinishedRefs), m.Pack(ctx))
			}
		}
		return err
	}
}
