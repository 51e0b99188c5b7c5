package tick

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/confine"
	"gitrig/pkg/foreman"
	"gitrig/pkg/host"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/provider"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

const (
	// crashesBeforeNotice is how many deaths in a row make a crash loop.
	crashesBeforeNotice = 3
	// settledAfter is how long a launch must last to end a run of crashes.
	settledAfter = 2 * time.Minute
	// joinCheck is how often a runner that has not joined is checked for life.
	joinCheck = 200 * time.Millisecond
)

// backOff is the pause after a number of failures in a row.
func backOff(failures int) time.Duration {
	return foreman.Backoff(failures, time.Second, 15*time.Minute)
}

// supervise keeps running every seat that should be, and no other.
func (p *pass) supervise() error {
	for _, s := range p.seats {
		if s.chore == "" {
			p.superviseSeat(s)
		}
	}
	p.reportCrashLoops()
	return nil
}

// reportCrashLoops keeps one notice for each cause: seats that fail alike, as on a broken set-up, share the first's.
func (p *pass) reportCrashLoops() {
	cause := func(s *occupant) notice.Cause { return notice.Cause{Kind: notice.SeatFailed, Subject: s.name} }
	how := func(s *occupant) string { return strings.ReplaceAll(s.Crashes.Reason, s.name, "") }
	var unreported []*occupant
	reported := map[string]bool{}
	for _, s := range p.occupants() {
		switch _, stands := p.standing[cause(s)]; {
		case s.Crashes.Count < crashesBeforeNotice:
			p.notify(notice.Notice{Cause: cause(s)}, false)
		case s.chore == mourning: // its last words are still being read
			if stands {
				return
			}
		case stands:
			reported[how(s)] = true
		default:
			unreported = append(unreported, s)
		}
	}
	for _, s := range unreported {
		p.notify(notice.Notice{
			Cause: cause(s), Seat: s.name,
			Text: fmt.Sprintf("%s keeps failing: %s. `gitrig status` shows any other seat that does, `gitrig doctor` looks for the cause, and `gitrig up` tries again at once.", s.name, s.Crashes.Reason),
		}, !reported[how(s)])
		reported[how(s)] = true
	}
}

func (p *pass) superviseSeat(s *occupant) {
	running := s.Launch != nil && !s.Launch.Over
	switch {
	case s.row.Name == "" || s.row.Disabled != "":
		if (s.Launch != nil || s.engaged) && (!s.heard || s.Agent.State != provider.Busy) {
			p.stop(s)
		}
	case s.relaunch:
		p.launch(s)
	case running && s.conn == nil && p.gone(s):
		p.mourn(s)
	case running && s.conn == nil:
		p.due(p.now.Add(joinCheck))
	case running:
		if s.Crashes.Count > 0 && p.now.Sub(s.Launch.At) > settledAfter {
			s.Crashes = seat.Tries{}
		}
		p.applyPending(s)
	case p.mayLaunch(s):
		p.launch(s)
	}
}

func (p *pass) mayLaunch(s *occupant) bool {
	if !p.intent.Wants(s.name) {
		return false
	}
	if s.Crashes.Count > 0 {
		if retry := s.Crashes.Last.Add(backOff(s.Crashes.Count)); !p.due(retry) {
			s.wait.reason = "it is started again at " + retry.Local().Format(time.TimeOnly)
			return false
		}
	}
	brief, _ := p.live.Brief(s.row)
	for _, name := range brief.After {
		if first := p.seats[name]; first != nil && first.row.Disabled == "" && p.intent.Wants(name) && first.Crashes.Count == 0 &&
			(!first.heard || first.Agent.State == provider.Starting) {
			s.wait.reason = "it starts after " + name
			return false
		}
	}
	return true
}

// mourn records why a seat's runner has gone and ends what it left. Its pane stays, for `peek`, until the next launch.
func (p *pass) mourn(s *occupant) {
	reason := s.report.Exit
	last := p.release(s)
	// A runner that died with the machine or with an earlier tick is not this seat's failure.
	witnessed := s.stored.State != "" && last.Pane != ""
	if !witnessed {
		p.next = 0
		return
	}
	p.crashed(s, cmp.Or(reason, "its process ended"))
	s.chore = mourning
	news := s.Crashes.Count <= crashesBeforeNotice // a crash loop must not fill the journal
	p.aside(func() func() {
		p.endProcesses(s.name, last, 0)
		if panes, pane, err := p.findPane(s.name, last); err == nil {
			reason = p.lastWords(panes, pane, reason)
		} else if last.Remote {
			reason = cmp.Or(reason, "its job ended, or its node was lost")
		}
		reason = cmp.Or(reason, "its pane was closed")
		if err := p.ledger.Update(ledger.System, func(c *ledger.Change) error {
			if news {
				c.Log(journal.Entry{Kind: journal.SeatDied, Seat: s.name, Text: reason})
			}
			return nil
		}); err != nil {
			p.log.Warn("a seat's death was not journalled", "seat", s.name, "error", err)
		}
		return func() { s.chore, s.Crashes.Reason = "", reason }
	})
}

// mourning is the one chore during which a seat shows as dead.
const mourning = "what it left is being ended"

func (t *Tick) lastWords(panes host.Host, pane host.Pane, reason string) string {
	if pane.ExitCode < 0 {
		reason = cmp.Or(reason, "it was killed")
	}
	reason = cmp.Or(reason, fmt.Sprintf("it exited with status %d", pane.ExitCode))
	screen, _ := panes.Screen(t.ctx, pane.ID, 50)
	if words := screen.LastWords(4); words != "" {
		return reason + "; its last output: " + text.Clip(words, 400)
	}
	return reason
}

func (t *Tick) crashed(s *occupant, reason string) {
	t.log.Warn("a seat is dead", "seat", s.name, "reason", reason)
	if s.Launch != nil {
		s.Launch.Over = true
	}
	s.Crashes = s.Crashes.Again(clock.Now(), text.Line(reason))
}

// applyPending launches a seat again once an install has changed what it runs with, at its next safe point:
// between turns, between tickets if it has a conversation to lose, and with no one attached.
func (p *pass) applyPending(s *occupant) {
	if s.compared != p.live.Dir {
		s.compared, s.Pending = p.live.Dir, p.changesFor(s)
	}
	current, holds := seat.Current(p.held[s.name])
	if s.Pending == "" || !s.idle() || s.converses() && holds && current.Told == current.Claim {
		return
	}
	if !p.attended(s) {
		s.Session = "" // an agent ignores new guidance in a session that it resumes
		p.launch(s)
	}
}

func (p *pass) changesFor(s *occupant) string {
	var changes []string
	if s.row.Model != s.Row.Model {
		changes = append(changes, "model")
	}
	if s.row.Provider != s.Row.Provider || !reflect.DeepEqual(s.row.Command, s.Row.Command) {
		changes = append(changes, "program")
	}
	if p.live.Nomad.Hosts(s.name) != s.Launch.Remote {
		changes = append(changes, "machine")
	}
	if brief, err := p.live.Brief(s.row); err != nil || brief.Digest != s.Brief {
		changes = append(changes, "guidance")
	}
	if cell, err := confine.For(p.home, p.live, s.row); err != nil || cell.Fingerprint() != s.Cell {
		changes = append(changes, "environment")
	}
	return strings.Join(changes, ", ")
}
