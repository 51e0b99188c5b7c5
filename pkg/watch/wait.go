// Package watch follows the rig from outside: why a ticket is where it is, and waiting for work and mail.
package watch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// recheck is how often facts that no commit announces are looked at again.
const recheck = 500 * time.Millisecond

// Until calls look with each new version of STATE until it is satisfied. A timeout of 0 means none.
// When time runs out it returns context.DeadlineExceeded.
func Until(ctx context.Context, l *ledger.Ledger, timeout time.Duration, look func(ledger.View) (satisfied bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	commits, _ := l.Store.Watch(ctx) // without events, the timer does the job
	for {
		began := time.Now()
		view, err := l.View()
		if err != nil {
			return err
		}
		if satisfied, err := look(view); satisfied || err != nil {
			return err
		}
		// However busy the rig, watching it takes a tenth of a core at most.
		time.Sleep(min(9*time.Since(began), recheck))
		select {
		case <-commits:
		case <-time.After(recheck):
		case <-expired:
			return context.DeadlineExceeded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Delivery waits until each of the numbered messages has left its mailbox. It gives up on a rig that stays down,
// and at once on a seat's message to itself, which it cannot take before its turn ends.
func Delivery(ctx context.Context, l *ledger.Ledger, numbers []int64, timeout time.Duration) error {
	var waiting []string
	lastUp := time.Now()
	err := Until(ctx, l, timeout, func(view ledger.View) (bool, error) {
		waiting = nil
		for sent, err := range view.Entries(slices.Values(numbers)) {
			if err != nil {
				return false, err
			}
			if _, err := view.Read(mail.Message{To: sent.Seat, Number: sent.Number}.Path()); err == nil {
				waiting = append(waiting, sent.Seat)
				if sent.Actor == sent.Seat && !sent.ByOperator {
					return false, fault.NotYet.Errorf("the message is stored, and you get it once your turn has ended")
				}
			}
		}
		if _, up := control.Wanted(l.Home); up || door.Confined() {
			lastUp = time.Now()
		} else if waiting != nil && time.Since(lastUp) > moment {
			return false, fault.NotYet.Errorf("the message is stored, but the rig is down: it is delivered after `gitrig up`")
		}
		return waiting == nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.NotYet.Errorf("the message is stored, and %s has yet to acknowledge it: `gitrig status` says why", strings.Join(waiting, ", "))
	}
	return err
}

// How long a wait for the operator must stand to count, unless STATE itself records it.
const (
	// moment is for the tick to notice that the cause has gone.
	moment = 3 * time.Second
	// tickRestart is well over the keeper's longest pause.
	tickRestart = 15 * time.Second
)

// Tickets waits until the named tickets are done, or with none named, until no ticket is unfinished.
// It fails as soon as none of them can move without the operator, and tells progress of each of their moves.
// waiter names the seat that waits, if one does: what only that seat can move counts as stuck too.
func Tickets(ctx context.Context, l *ledger.Ledger, waiter string, ids []string, timeout time.Duration, progress func(journal.Entry)) error {
	var seen int64 = -1
	var stuckSince time.Time
	var last Reason
	err := Until(ctx, l, timeout, func(view ledger.View) (bool, error) {
		var err error
		if seen, err = report(view, seen, ids, progress); err != nil {
			return false, err
		}
		reasons, err := survey(l, view, waiter, ids)
		if err != nil || len(reasons) == 0 {
			return true, err
		}
		if last = reasons[len(reasons)-1]; !last.NeedsOperator {
			stuckSince = time.Time{}
			return false, nil
		}
		if stuckSince.IsZero() {
			stuckSince = time.Now()
		}
		if slices.ContainsFunc(reasons, func(r Reason) bool { return time.Since(stuckSince) < r.passing }) {
			return false, nil
		}
		return false, stuck(reasons)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.NotYet.Errorf("not done after %s; ticket %s: %s", timeout, last.Ticket, last.Text)
	}
	return err
}

func report(view ledger.View, seen int64, ids []string, progress func(journal.Entry)) (int64, error) {
	if seen < 0 {
		return view.LastEntry()
	}
	for entry, err := range view.EntriesAfter(seen) {
		if err != nil {
			return seen, err
		}
		named := slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(entry.Ticket, strings.ToLower(id)) })
		if seen = entry.Number; (entry.To != "" || entry.Kind == journal.TicketAssigned) && (named || len(ids) == 0) {
			progress(entry)
		}
	}
	return seen, nil
}

// survey gives reasons for the unfinished tickets, stopping at the first that can move.
func survey(l *ledger.Ledger, view ledger.View, waiter string, ids []string) ([]Reason, error) {
	scene, err := Observe(l, view)
	if err != nil {
		return nil, err
	}
	scene.waiter = waiter
	tickets := view.Tickets(ledger.Unfinished...)
	if len(ids) > 0 {
		var named []ticket.Summary
		for _, id := range ids {
			t, err := view.Ticket(id)
			if err != nil {
				return nil, err
			}
			named = append(named, t.Summary)
		}
		tickets = func(yield func(ticket.Summary, error) bool) {
			for i := 0; i < len(named) && yield(named[i], nil); {
				i++
			}
		}
	}
	var reasons []Reason
	for t, err := range tickets {
		if err != nil {
			return nil, err
		}
		if t.State == ticket.Done {
			continue
		}
		reason, err := scene.Why(t)
		if reasons = append(reasons, reason); err != nil || !reason.NeedsOperator {
			return reasons, err
		}
	}
	return reasons, nil
}

func stuck(reasons []Reason) error {
	const shown = 10
	var lines []string
	for _, reason := range reasons[:min(shown, len(reasons))] {
		lines = append(lines, reason.Ticket+": "+text.Line(reason.Text))
	}
	if more := len(reasons) - shown; more > 0 {
		lines = append(lines, "and "+text.Count(more, "other"))
	}
	return fault.Failed.Errorf("%s cannot move without you:\n%s", text.Count(len(reasons), "ticket"), strings.Join(lines, "\n"))
}
