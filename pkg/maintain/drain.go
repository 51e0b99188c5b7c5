// Package maintain looks after a rig's seats: it drains and retools them, makes them anew, and clears what they leave.
package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/fault"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// DefaultDrainDeadline is how long seats get to save their own work.
const DefaultDrainDeadline = 30 * time.Minute

// drainRecord is what the present or the last drain has done.
type drainRecord struct {
	// Told lists the seats that were told to stop, and so must be told to go on.
	Told     []string  `json:"told"`
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

const drainPath = "holds/drain-record.json"

var errNoDrain = fault.NotYet.Errorf("no drain has been started: run `gitrig drain start REASON`")

// StartDrain holds the rig and tells each running seat to wrap up. It returns the seats that it told,
// which are none if a drain was already on.
func StartDrain(l *ledger.Ledger, reason string, deadline time.Duration) (told []string, err error) {
	if err := ticket.CheckText("the reason", reason); err != nil {
		return nil, err
	}
	if deadline < 0 {
		return nil, fault.Invalid.Errorf("--deadline %s is in the past: give a time from now, such as 30m", deadline)
	}
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		live, err := c.Live()
		if err != nil || !c.SetHold(ledger.Hold{Kind: ledger.Drain, Reason: reason, Deadline: c.Now.Add(deadline)}) {
			return err
		}
		for _, row := range live.Seats {
			if row.Provider != rig.Shell && seat.Running(l.Home, row.Name) {
				told = append(told, row.Name)
			}
		}
		c.Put(drainPath, drainRecord{Told: told})
		return tellToWrapUp(c, told, reason)
	})
	return told, err
}

// tellToWrapUp leaves alone a seat that has yet to read the last such message.
func tellToWrapUp(c *ledger.Change, names []string, reason string) error {
	for _, name := range names {
		waiting, err := c.Mail(name)
		if err == nil && !slices.ContainsFunc(waiting, isDrainMail) {
			_, err = c.Send(mail.Message{To: name, Urgent: true, Advisory: true, Text: fmt.Sprintf(wrapUp, reason)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const wrapUp = "The rig is draining: %s\n\nIf you are working on a ticket: finish the step that you are on, commit, run `git push`, " +
	"and note where you stopped with `gitrig ticket note ID TEXT`. Start nothing new. Then end your turn; you will be told when to go on.\n"

func isDrainMail(m mail.Message) bool {
	return m.Urgent && m.From == ledger.Operator.Name && m.Claim == 0
}

// NudgeDrain tells the seats that still hold up the drain, and only them, to wrap up.
func NudgeDrain(ctx context.Context, l *ledger.Ledger) (told []string, err error) {
	status, err := inspectDrain(ctx, l)
	if err != nil {
		return nil, err
	}
	if status.Hold.Overdue(clock.Now()) && !status.Drained {
		return nil, fault.Refused.Errorf("the drain is past its deadline, so no seat gets mail: `gitrig drain save` saves their work for them")
	}
	for _, busy := range status.Busy {
		if busy.Seat != "" && seat.Running(l.Home, busy.Seat) && seat.Load(l.Home, busy.Seat).Row.Provider != rig.Shell && !slices.Contains(told, busy.Seat) {
			told = append(told, busy.Seat)
		}
	}
	return told, l.Update(ledger.Operator, func(c *ledger.Change) error {
		record, _, err := ledger.Get[drainRecord](c.View, drainPath)
		if err != nil || told == nil {
			return err
		}
		record.Told = slices.Compact(slices.Sorted(slices.Values(append(record.Told, told...))))
		c.Put(drainPath, record)
		return tellToWrapUp(c, told, status.Hold.Reason)
	})
}

// EndDrain lifts the hold and tells seats to resume. It reports false if no drain was on.
func EndDrain(l *ledger.Ledger) (ended bool, err error) {
	err = l.Update(ledger.Operator, func(c *ledger.Change) error {
		if ended = c.LiftHold(ledger.Drain); !ended {
			return nil
		}
		record, _, err := ledger.Get[drainRecord](c.View, drainPath)
		if err != nil {
			return err
		}
		live, err := c.Live()
		if err != nil {
			return err
		}
		held, err := seat.Holdings(c.View)
		for _, row := range live.Seats {
			if err == nil && slices.Contains(record.Told, row.Name) && row.Provider != rig.Shell {
				err = tellToResume(c, row.Name, held[row.Name], seat.Load(l.Home, row.Name).State)
			}
		}
		return err
	})
	return ended, err
}

// tellToResume hands a seat's ticket over again together with the news, since its session may be a new one.
func tellToResume(c *ledger.Change, name string, held []ticket.Summary, state provider.State) error {
	waiting, err := c.Mail(name)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(waiting, isDrainMail); i >= 0 && state != provider.Busy {
		return c.Settle(waiting[i], journal.MailDropped, "the drain ended before it was read")
	}
	news := mail.Message{To: name, Advisory: true, Text: "The drain is over. Resume any work that you stopped; if there is none, end your turn.\n"}
	if current, holds := seat.Current(held); holds && state != provider.Busy {
		t, err := c.Ticket(current.ID)
		if err != nil {
			return err
		}
		t.Renew()
		c.Save(t, journal.TicketResumed, "the drain is over")
		news.Ticket, news.Claim = t.ID, t.Claim
	}
	_, err = c.Send(news)
	return err
}

// SaveForSeats ends a drain that its seats cannot end: it restarts each agent that is still in a turn, which leaves
// it idle in its session, and saves what is in every clone. Before the deadline it needs now.
func SaveForSeats(ctx context.Context, l *ledger.Ledger, now bool, progress func(string)) error {
	err := l.Update(ledger.Operator, func(c *ledger.Change) error {
		hold, err := c.Hold(ledger.Drain)
		switch {
		case hold == nil:
			return cmp.Or(err, errNoDrain)
		case hold.Overdue(c.Now):
			return nil
		case !now:
			return fault.NotYet.Errorf("seats have until %s to save their own work: wait, or use --now", hold.Deadline.Local().Format(time.DateTime))
		}
		c.ExpireHold(*hold)
		return nil
	})
	if err != nil {
		return err
	}
	live, err := l.Live()
	if err != nil {
		return err
	}
	var restarted []string
	for _, row := range live.Seats {
		if state := seat.Load(l.Home, row.Name).State; seat.Running(l.Home, row.Name) && (state == provider.Busy || state == provider.Asking || state == provider.Unknown) {
			progress(fmt.Sprintf("%s was %s: ending its turn", row.Name, state))
			if err := control.Order(ctx, l.Home, control.Relaunch, row.Name); err != nil {
				return err
			}
			restarted = append(restarted, row.Name)
		}
	}
	if restarted != nil {
		if err := control.AwaitSeats(ctx, l.Home, restarted, progress); err != nil {
			progress(err.Error())
		}
	}
	return SaveClones(ctx, l, live, func(string) bool { return true })
}
