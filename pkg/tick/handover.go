package tick

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gitrig/pkg/git"
	"gitrig/pkg/host/nomad"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/mirror"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

// handover is a clone that is ready for one claim of a ticket.
type handover struct {
	id   string
	site mail.Site
}

// handoverID names the message that tells a seat of a claim. It is never stored: the ticket says when it is due.
func handoverID(t ticket.Summary) string { return fmt.Sprintf("%s-%d", t.ID, t.Claim) }

// handOver tells a seat of the ticket that it holds, if it has not been told or has lost the thread.
func (p *pass) handOver(s *occupant) error {
	current, holds := seat.Current(p.held[s.name])
	id := handoverID(current)
	switch {
	case !holds:
		s.Rebrief = false
		return nil
	case current.Told != current.Claim && s.Agent.Acknowledged == id:
		return nil // this pass records it
	case current.Told == current.Claim && !s.Rebrief:
		return nil
	case current.Told == current.Claim:
		id = fmt.Sprintf("%s-again-%d", id, p.now.UnixMilli())
	}
	if !p.mayHandOver(s, current) || !p.rested(s, handoverID(current)) {
		return nil
	}
	t, err := p.view.Ticket(current.ID)
	if err != nil {
		return err
	}
	project, _, err := p.live.Project(t.Project)
	switch {
	case err != nil:
		p.fail(s, handoverID(current), err.Error(), false)
	case s.converses() && project != s.Project:
		// An agent reads a project's own guidance from the directory that it starts in.
		s.Project, s.Session = project, ""
		p.launch(s)
	case s.prepared == nil || s.prepared.id != handoverID(current):
		p.prepare(s, t)
	default:
		return p.offerTicket(s, t, id)
	}
	return nil
}

func (p *pass) offerTicket(s *occupant, t *ticket.Ticket, id string) error {
	waiting, err := p.view.Mail(s.name)
	if err != nil {
		return err
	}
	waiting = slices.DeleteFunc(waiting, func(m mail.Message) bool { return !m.IsAbout(t.Summary) })
	site := s.prepared.site
	if p.offer(s, provider.Message{ID: id, From: ledger.System.Name, Text: mail.Handover(t, site, waiting), Dir: site.Clone, Ticket: t.ID}) {
		s.prepared, s.Rebrief = nil, false
		for _, m := range waiting {
			s.Carried = m.Number
		}
	}
	return nil
}

// prepare makes the seat's clone ready for the ticket, beside the loop.
func (p *pass) prepare(s *occupant, t *ticket.Ticket) {
	s.chore = "its clone is being made ready for ticket " + t.ID
	live, row, id, launch := p.live, s.row, handoverID(t.Summary), *s.Launch
	p.aside(func() func() {
		ready, excused, err := p.prepareClone(live, row, launch, t)
		away := errors.Is(err, nomad.ErrOutOfReach)
		if away {
			// Nearly all of an outage passes in this pause, so it is here that the seat must say why it waits.
			p.post(func() { s.chore = fmt.Sprintf("it waits for ticket %s, as %s", t.ID, text.Line(err.Error())) })
			time.Sleep(time.Second)
		}
		return func() {
			switch s.chore = ""; {
			case away:
				// A lost node is not the ticket's failure. The runner joins again if the node is still there.
				if s.conn != nil {
					_ = s.conn.Close()
				}
				s.conn, s.heard = nil, false
			case err != nil:
				p.fail(s, id, "its clone could not be made ready: "+err.Error(), excused)
			default:
				// An agent that started in the old directory is still in it.
				s.prepared, s.relaunch = &handover{id: id, site: ready.Site}, s.relaunch || ready.Remade && s.converses()
			}
		}
	})
}

// prepareClone excuses a failure that is neither the clone's nor the ticket's.
func (t *Tick) prepareClone(live *rig.Rig, row rig.Seat, launch seat.Launch, work *ticket.Ticket) (ready seat.Prepared, excused bool, err error) {
	at, err := t.placeOf(row.Name, launch)
	if err != nil {
		return ready, true, err
	}
	m, err := mirror.Of(t.home, live, work.Project)
	if err != nil {
		return ready, false, err
	}
	target, err := t.target(m, work.State == ticket.Building)
	if err != nil {
		return ready, true, err
	}
	t.gather(live, row.Name, work)
	ready, err = at.Prepare(t.ctx, live, row, work, target)
	failure, ofGit := errors.AsType[*git.Error](err)
	killed := ofGit && failure.Code < 0
	return ready, err == nil || killed, errors.Join(err, seat.RecordSaved(t.ledger, row.Name, m.Dir, ready.Saved))
}

// targets remembers when each project's real repository was last asked for its target branch.
type targets struct {
	sync.Mutex
	asked map[string]time.Time
}

// How often hand-overs ask a real repository for news. Landing keeps the mirror up with the rig's own commits.
const (
	askLocalEvery  = 250 * time.Millisecond
	askRemoteEvery = 30 * time.Second
	askPatience    = 20 * time.Second
)

// target returns the project's target branch, with outside commits if news is wanted and the repository answers.
func (t *Tick) target(m mirror.Mirror, news bool) (mirror.Target, error) {
	interval := askRemoteEvery
	if m.IsLocal() {
		interval = askLocalEvery
	}
	t.targets.Lock()
	if news = news && time.Since(t.targets.asked[m.Name]) > interval; news {
		t.targets.asked[m.Name] = time.Now()
	}
	t.targets.Unlock()
	if news || !m.Exists() {
		ctx, cancel := context.WithTimeout(t.ctx, askPatience)
		defer cancel()
		target, err := m.Fetch(ctx)
		if err == nil {
			return target, nil
		}
		t.log.Warn("work starts from the last known target", "error", err)
	}
	return m.Target(t.ctx)
}
