package tick

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notify"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// foremanState is what the foreman's duties keep between passes. Only the books and the outbox outlive the tick.
type foremanState struct {
	books  *foreman.Books
	stored []byte
	pruned string // the version of LIVE whose table the books were last matched to
	// situation is this pass's. holding has each hold that it met, and waiting those that kept work back.
	situation        *foreman.Situation
	holding, waiting map[foreman.Subject]foreman.Decision
	// lastPass is when the last pass began, and awake when the tick started or the machine last woke.
	lastPass, awake time.Time
	// watched holds when each seat was last found with a person attached.
	watched map[string]time.Time

	kennel  kennel
	swept   sync.Once
	outbox  *notify.Outbox
	sending bool
}

// runForeman ends what the watchdogs of a killed tick left running.
func (t *Tick) runForeman() { t.foreman.swept.Do(t.endStrayWatchdogs) }

func (t *Tick) books() *foreman.Books {
	if t.foreman.books == nil {
		t.foreman.books, t.foreman.watched = gauges.Books(t.home), map[string]time.Time{}
	}
	return t.foreman.books
}

// gauge books each report as it arrives.
func (t *Tick) gauge(s *occupant, _ provider.Status) {
	if s.row.Name != "" {
		t.books().Observe(s.row, s.Agent, gauges.Now())
	}
}

// weigh sets up the situation on which the rest of the pass decides.
func (p *pass) weigh() error {
	f, books := &p.foreman, p.books()
	if p.now.Sub(f.lastPass) > time.Minute {
		f.awake = p.now
	}
	f.lastPass, f.holding, f.waiting = p.now, map[foreman.Subject]foreman.Decision{}, map[foreman.Subject]foreman.Decision{}
	running := map[string]bool{}
	for _, s := range p.occupants() {
		meter := books.Meter(s.name)
		if s.Launch == nil || s.Launch.Over {
			meter.Ended(s.Crashes.Count > 0 && !files.DiskFull(p.home.Dir))
		}
		if s.relaunch || s.Pending != "" {
			meter.Dropped = nil // the operator has done something about the seat
		}
		// A seat that has yet to join a new tick counts as it last was.
		if foreman.InTurn(meter.State) || s.heard && s.offerOpen() {
			running[s.name] = true
		}
	}
	var err error
	f.situation, err = gauges.Situation(p.home, p.live, p.view, books, running)
	for _, s := range p.occupants() {
		p.reviewRefusal(s)
	}
	return err
}

// reviewRefusal makes a seat whose last turn was refused idle once its account may be tried again, and until then
// adds when that is to its reason.
func (p *pass) reviewRefusal(s *occupant) {
	said := s.report.Status
	if !s.heard || said.State != provider.Limited && said.State != provider.LoggedOut {
		return
	}
	s.Agent = said
	if p.foreman.situation.Resting(s.row, said.State) {
		s.Agent.State, s.Agent.Reason, s.Agent.Limit = provider.Idle, "", nil
	} else if d := p.decide(s, foreman.Asked); d.Account != "" {
		s.Agent.Reason += "; " + d.Why()
		if p.books().Meter(s.name).CutShort {
			p.keptBack(s, d)
		}
	}
}

// decide asks the rules whether a seat may be given a turn.
func (p *pass) decide(s *occupant, work foreman.Work) foreman.Decision {
	return p.met(p.foreman.situation.Admit(s.row, work))
}

// met notes a hold, and has a pass made when it is due to lift.
func (p *pass) met(d foreman.Decision) foreman.Decision {
	if !d.Go() {
		p.foreman.holding[d.Subject()] = d
		p.due(d.Until)
	}
	return d
}

// admit is decide for work that is waiting for the seat.
func (p *pass) admit(s *occupant, work foreman.Work) bool {
	d := p.decide(s, work)
	if !d.Go() {
		p.keptBack(s, d)
	}
	return d.Go()
}

// keptBack records that a hold is keeping work from a seat.
func (p *pass) keptBack(s *occupant, d foreman.Decision) {
	p.foreman.waiting[d.Subject()] = d
	p.foreman.situation.Waits(d)
	s.wait = wait{d.Why(), seat.ForQuota}
	switch d.Cause {
	case foreman.Operator, foreman.LoggedOut, foreman.NoCredit:
		s.wait.cause = seat.ForOperator
	case foreman.Load, foreman.Memory, foreman.Disk:
		s.wait.cause = seat.ForHost
	case foreman.Reviews:
		s.wait.cause = seat.ForGate
	}
}

// turnFailed reports whether a seat's last turn ended in an error that is no limit. It still takes messages.
func (p *pass) turnFailed(s *occupant) bool {
	return s.listening() && s.Agent.State == provider.Unknown && p.books().Meter(s.name).Began.After(s.Launch.At)
}

// mayTurn decides whether a listening seat may be offered what waits for it. A seat whose turn was cut short gets
// its wake-up first, and mail is held back with the work.
func (p *pass) mayTurn(s *occupant) bool {
	if s.Agent.State != provider.Idle && !p.turnFailed(s) {
		return false
	}
	if !p.decide(s, foreman.Mail).Go() {
		if work, waits := p.waitingMail(s); waits && !p.admit(s, work) {
			return false
		}
	}
	return !p.wake(s)
}

// waitingMail reports whether a seat has start-up messages or mail to take, and as what kind of work. Mail keeps its
// order, so what lies before the operator's goes with it.
func (p *pass) waitingMail(s *occupant) (work foreman.Work, waits bool) {
	waiting, _ := p.view.Mail(s.name) // deliver reports a damaged mailbox
	if slices.ContainsFunc(waiting, func(m mail.Message) bool { return m.Claim == 0 && (m.From == ledger.Operator.Name || m.Urgent) }) {
		return foreman.Asked, true
	}
	brief, _ := p.live.Brief(s.row)
	greetings := brief.Startup
	if s.Launch.Resumed {
		greetings = brief.Resume
	}
	return foreman.Mail, len(waiting) > 0 || s.Launch.Greeted < len(greetings)
}

// wake tells a seat, once, to go on with a turn that was cut short, and reports whether it did.
func (p *pass) wake(s *occupant) bool {
	meter := p.books().Meter(s.name)
	if !meter.CutShort {
		return false
	}
	current, holds := seat.Current(p.held[s.name])
	onTicket := holds && current.Told == current.Claim
	text := "Your last turn was cut short through no fault of yours. "
	switch {
	case onTicket && !s.converses():
		s.Rebrief = true
		return false
	case onTicket && s.Rebrief || holds && current.ID == meter.Ticket && !onTicket:
		return false // the hand-over is its wake-up
	case onTicket:
		text += mail.Reminder(current)
	case meter.Ticket != "" || !s.converses() || !s.Launch.Resumed && meter.Began.Before(s.Launch.At):
		meter.CutShort = false // its ticket has moved on, or it has nothing to remember the turn by
		return false
	default:
		text += "Go on with the last message from where you stopped.\n"
	}
	if onTicket && !p.mayHandOver(s, current) || !onTicket && !p.admit(s, foreman.Mail) {
		return false
	}
	// The id stays the same until the agent takes a message, so that failures to deliver it back off.
	id := fmt.Sprintf("wake-%.4x", sha256.Sum256([]byte(s.Agent.Acknowledged)))
	p.offer(s, provider.Message{ID: id, From: ledger.System.Name, Text: text})
	return true
}

// mayHandOver decides whether a seat may be given a turn on a ticket that it holds.
func (p *pass) mayHandOver(s *occupant, t ticket.Summary) bool {
	if p.books().Exhausted(p.live.Limits, t) != "" {
		return false
	}
	if p.admit(s, foreman.WorkOn(t)) {
		return true
	}
	if p.decide(s, foreman.WorkOn(t)).Long(p.now) {
		s.prepared = nil // the target will have moved by then
	}
	return false
}

// begin books a message that is being offered. One that starts a turn counts against every later decision of the pass.
func (p *pass) begin(s *occupant, message provider.Message) {
	meter := p.books().Meter(s.name)
	if foreman.InTurn(meter.State) {
		return
	}
	about := message.Ticket
	if current, holds := seat.Current(p.held[s.name]); about == "" && holds && current.Told == current.Claim {
		about = current.ID
	}
	p.foreman.situation.Started(s.row, about)
	meter.Haltable = about != "" && message.From != ledger.Operator.Name
}

// reckon is the foreman's last duty of a pass: it reports what the others met, and stores the books.
func (p *pass) reckon() error {
	if f := &p.foreman; f.pruned != p.live.Dir {
		f.pruned = p.live.Dir
		p.books().Prune(p.live.Seats)
	}
	p.journalHolds()
	p.raiseHolds()
	return errors.Join(p.closeTickets(), p.watchdogs(), p.sendNotices(), p.storeBooks())
}

func (t *Tick) storeBooks() error {
	data, err := json.Marshal(t.books())
	if err != nil || bytes.Equal(data, t.foreman.stored) {
		return err
	}
	if err := files.Write(gauges.BooksFile(t.home), data, 0o600); err != nil {
		return err
	}
	t.foreman.stored = data
	return nil
}
