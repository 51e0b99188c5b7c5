package tick

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

	"gitrig/pkg/foreman"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/notify"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// note adds an entry to the journal.
func (p *pass) note(entry journal.Entry) {
	p.write(func(c *ledger.Change) error {
		c.Log(entry)
		return nil
	})
}

// journalHolds announces a hold when it first keeps work back, and again when it has lifted. The operator's own
// holds have entries already, and those that last seconds get none.
func (p *pass) journalHolds() {
	books := p.books()
	data := func(s foreman.Subject) map[string]string {
		return map[string]string{"cause": string(s.Cause), "account": s.Account}
	}
	// A pause hides every other hold, and so does a seat that has yet to report.
	hidden := p.hold != nil || slices.ContainsFunc(p.occupants(), func(s *occupant) bool { return s.Launch != nil && !s.Launch.Over && !s.heard })
	books.Journalled = slices.DeleteFunc(books.Journalled, func(subject foreman.Subject) bool {
		// Of two holds on one account only the longer shows, so neither has lifted until both have.
		stands := slices.ContainsFunc(slices.Collect(maps.Keys(p.foreman.holding)), func(met foreman.Subject) bool {
			return met == subject || met.Account == subject.Account && met.Account != ""
		})
		if outage := books.Account(subject.Account).Outage; stands || hidden || outage != nil && outage.Cause == subject.Cause {
			return false
		}
		p.note(journal.Entry{Kind: foreman.HoldLifted, Text: "GO: " + subject.String() + " has lifted", Data: data(subject)})
		return true
	})
	for subject, d := range p.foreman.waiting {
		if !slices.Contains(books.Journalled, subject) && d.Cause != foreman.Operator && d.Cause != foreman.Stagger && d.Cause != foreman.NoReading {
			books.Journalled = append(books.Journalled, subject)
			p.note(journal.Entry{Kind: foreman.HoldBegan, Text: d.String(), Data: data(subject)})
		}
	}
}

// renewalPatience is how long a login may seem lost while two seats renew it at once.
const renewalPatience = 10 * time.Second

// raiseHolds keeps one notice for each hold that the operator would want to be woken for.
func (p *pass) raiseHolds() {
	wanted := map[notice.Cause]notice.Notice{}
	want := func(n notice.Notice) { wanted[n.Cause] = n }
	for name, account := range p.books().Accounts {
		if o := account.Outage; o.NeedsOperator() {
			n := notice.Notice{Cause: notice.Cause{Kind: foreman.AccountHeld, Subject: name}, Seat: o.Seat}
			if _, stands := p.standing[n.Cause]; !stands && o.Cause == foreman.LoggedOut && !p.due(o.At.Add(renewalPatience)) {
				continue
			}
			n.Text = fmt.Sprintf("The %s account is logged out, and all its seats wait.\n%s. One login frees them all.", name, o.Reason)
			if o.Cause == foreman.NoCredit {
				n.Command = shellquote.Join("gitrig", "resume", "--account", name)
				n.Text = fmt.Sprintf("The %s account has no credit, and all its seats wait.\n%s. Then run `%s`.", name, o.Reason, n.Command)
			}
			want(n)
		}
	}
	for subject, d := range p.foreman.holding {
		cause := notice.Cause{Kind: foreman.RigHeld, Subject: strings.TrimSpace(string(d.Cause) + " " + d.Account)}
		_, waits := p.foreman.waiting[subject]
		if d.Cause == foreman.Memory && len(p.foreman.situation.Running) > 0 {
			waits = false // a turn that ends may free some
		}
		if _, stands := p.standing[cause]; (waits || stands) && (d.Cause == foreman.Disk || d.Cause == foreman.Memory || d.Cause == foreman.DayTokens) {
			want(notice.Notice{Cause: cause, Text: "Work waits, as " + d.Why() + "."})
		}
	}
	for _, n := range wanted {
		p.notify(n, true)
	}
	for cause, n := range p.standing {
		_, isWanted := wanted[cause]
		ofSeat := cause.Kind == foreman.SeatStuck || cause.Kind == notice.Permission
		if !isWanted && (cause.Kind == foreman.AccountHeld || cause.Kind == foreman.RigHeld && p.hold == nil) || ofSeat && p.seats[cause.Subject] == nil {
			p.notify(n, false)
		}
	}
}

// closeTickets moves the tokens of each ticket that has ended from the books to its story, and starts a new count for
// one that the operator has reopened at its ceiling.
func (p *pass) closeTickets() error {
	books := p.books()
	for _, id := range slices.Sorted(maps.Keys(books.Tickets)) {
		t, err := p.view.Ticket(id)
		if err != nil {
			books.Close(id)
			return err
		}
		switch used := books.Tickets[id]; {
		case t.State == ticket.Parked && books.AtCeiling(p.live.Limits, id):
			books.Cap(id)
		case t.State.Ended() && !p.inTurnOn(id):
			books.Close(id)
			p.note(journal.Entry{
				Kind: foreman.TicketTokens, Ticket: id, Text: "it used " + humanize.Comma(used) + " tokens",
				Data: map[string]string{"tokens": strconv.FormatInt(used, 10)},
			})
		}
	}
	return nil
}

func (p *pass) inTurnOn(id string) bool {
	return slices.ContainsFunc(p.occupants(), func(s *occupant) bool {
		meter := p.books().Meter(s.name)
		return meter.Ticket == id && foreman.InTurn(meter.State)
	})
}

// sendNotices passes the standing notices on to the operator's command and webhook, beside the loop.
func (p *pass) sendNotices() error {
	f, settings := &p.foreman, p.live.Notify
	if f.outbox == nil {
		f.outbox = new(notify.Load(p.home))
	}
	standing := slices.SortedFunc(maps.Values(p.standing), func(a, b notice.Notice) int { return a.Raised.Compare(b.Raised) })
	if outbox := *f.outbox; !f.sending && outbox.Due(settings, standing) {
		f.sending = true
		p.aside(func() func() {
			outbox, err := outbox.Send(p.ctx, p.home, settings, standing)
			if err != nil {
				p.log.Warn("the sending of notices was not recorded", "error", err)
			}
			return func() { f.outbox, f.sending = &outbox, false }
		})
	}
	var waits []seat.Wait
	for _, problem := range f.outbox.Problems(settings, standing) {
		waits = append(waits, seat.Wait{Reason: problem})
	}
	return seat.Explain(p.home, "notify", waits)
}
