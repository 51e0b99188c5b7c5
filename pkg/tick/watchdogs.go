package tick

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/foreman"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/notice"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/question"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
	"gitrig/pkg/ticket"
)

const (
	commandPatience = time.Minute
	// longTurn and longQuestion are waits that are worth a planner's look. Time asleep counts for neither.
	longTurn     = 3 * time.Hour
	longQuestion = 15 * time.Minute
)

// kennel is the watchdogs of one version of LIVE.
type kennel struct {
	dir     string
	dogs    []foreman.Watchdog
	running map[string]bool
	// trouble holds why a command failed, or "" if it did not, once it has run.
	trouble map[string]string
}

// watchdogs lets each watchdog that is due look, and wakes its seat if it finds something new.
func (p *pass) watchdogs() error {
	k, books := &p.foreman.kennel, p.books()
	if k.running == nil {
		k.running, k.trouble = map[string]bool{}, map[string]string{}
	}
	if k.dir != p.live.Dir {
		k.dir = p.live.Dir
		k.dogs, _ = foreman.Watchdogs(p.live) // install has refused any fault
		maps.DeleteFunc(books.Watches, func(name string, _ *foreman.Watch) bool { return !k.has(name) })
	}
	for cause, n := range p.standing {
		if cause.Kind == foreman.WatchdogFailed && !k.has(cause.Subject) {
			p.notify(n, false)
		}
	}
	var errs []error
	for _, dog := range k.dogs {
		if trouble, ran := k.trouble[dog.Name]; ran {
			p.notify(notice.Notice{
				Cause: notice.Cause{Kind: foreman.WatchdogFailed, Subject: dog.Name},
				Text:  fmt.Sprintf("The watchdog %s cannot look: %s. Mend its command in %s/, and run `gitrig install`.", dog.Name, trouble, foreman.WatchdogsDir),
			}, trouble != "")
		}
		errs = append(errs, p.look(dog))
	}
	return errors.Join(errs...)
}

func (k *kennel) has(name string) bool {
	return slices.ContainsFunc(k.dogs, func(dog foreman.Watchdog) bool { return dog.Name == name })
}

func (p *pass) look(dog foreman.Watchdog) error {
	k := &p.foreman.kennel
	to, staffed := dog.Wakes(p.live)
	if !staffed || p.hold != nil || k.running[dog.Name] {
		return nil
	}
	watch := p.books().Watch(dog.Name)
	if !dog.Due(watch, p.now.Local()) {
		return nil
	}
	watch.Looked = p.now
	if _, unread, err := ledger.Get[mail.Message](p.view, mail.Message{To: to.Name, Number: watch.Mail}.Path()); unread || err != nil {
		return err
	}
	if dog.Command == "" {
		found, err := p.find(dog.When)
		if err != nil {
			return err
		}
		return p.bark(dog, to.Name, found)
	}
	k.running[dog.Name] = true
	dir := p.live.Dir
	p.aside(func() func() {
		found, err := p.runWatchdog(dog.Command, dir)
		return func() {
			if err == nil {
				err = p.bark(dog, to.Name, found)
			}
			if k.running[dog.Name], k.trouble[dog.Name] = false, ""; err != nil {
				k.trouble[dog.Name] = text.Clip(text.Line(err.Error()), 300)
			}
		}
	})
	return nil
}

// bark sends what is new among the findings. The watch moves on only once the message is stored.
func (t *Tick) bark(dog foreman.Watchdog, to string, found []foreman.Finding) error {
	watch := t.books().Watch(dog.Name)
	message, next := dog.Bark(*watch, found, watch.Looked)
	if message != "" {
		err := t.ledger.Update(ledger.System, func(c *ledger.Change) error {
			sent, err := c.Send(mail.Message{To: to, Text: text.Safe(message)})
			next.Mail = sent.Number
			return err
		})
		if err != nil {
			return err
		}
	}
	*watch = next
	return nil
}

func (p *pass) find(condition foreman.Condition) ([]foreman.Finding, error) {
	switch condition {
	case foreman.UnreviewedQuestions:
		return p.unreviewedQuestions()
	case foreman.FailingProbe:
		return p.failingProbes()
	case foreman.StuckWork:
		return p.stuckWork()
	}
	return nil, nil
}

// lasted reports whether something has gone on for a time while the rig was there to act on it.
func (p *pass) lasted(since time.Time, long time.Duration) bool {
	return p.now.Sub(since) >= long && p.now.Sub(p.foreman.awake) >= long
}

// stuckWork finds what a planner could repair. A ticket at its ceiling of tokens is left to the operator, who set it.
func (p *pass) stuckWork() (found []foreman.Finding, err error) {
	report := func(t ticket.Summary, why string) {
		found = append(found, foreman.Finding{Key: t.ID, Text: fmt.Sprintf("Ticket %s (%s) %s.", t.ID, t.Title, why)})
	}
	waiting, err := ledger.Collect(p.view.Tickets(ledger.Parked, ledger.Blocked), lookAhead)
	for _, summary := range waiting {
		for _, id := range append([]string{summary.ID}, summary.Waiting...) {
			t, err := p.view.Ticket(id)
			if err != nil {
				return nil, err
			}
			if id == summary.ID && t.State == ticket.Parked && t.Parking.Kind == ticket.ForRepair && !p.books().AtCeiling(p.live.Limits, id) {
				report(summary, "is parked: "+t.Parking.Reason)
			} else if t.State == ticket.Cancelled && summary.State == ticket.Open {
				report(summary, "can never start, as it comes after the cancelled ticket "+id)
				break
			}
		}
	}
	for _, s := range p.occupants() {
		if t, holds := seat.Current(p.held[s.name]); holds && s.State == provider.Busy && p.lasted(s.Since, longTurn) {
			report(t, fmt.Sprintf("has kept %[1]s in one turn for %[2]s; `gitrig peek %[1]s` shows whether it is getting on", s.name, text.Age(p.now.Sub(s.Since))))
		}
	}
	return found, err
}

// unreviewedQuestions finds those that have been left lying. Each was sent to a seat when it was asked.
func (p *pass) unreviewedQuestions() (found []foreman.Finding, err error) {
	standing, _, err := p.view.Questions()
	for _, q := range standing {
		if q.Stage() == question.NeedsReview && p.lasted(q.Since(), longQuestion) {
			found = append(found, foreman.Finding{Key: q.Ticket + " " + q.Digest(), Text: fmt.Sprintf("Ticket %s: %s", q.Ticket, q.Text)})
		}
	}
	return found, err
}

func (p *pass) failingProbes() (found []foreman.Finding, err error) {
	probes, err := audit.FailingProbes(p.home)
	for _, probe := range probes {
		found = append(found, foreman.Finding{Key: probe.Name, Text: fmt.Sprintf("The probe %s has failed since %s: %s", probe.Name, probe.Since.Format(time.RFC3339), probe.Error)})
	}
	return found, err
}

// watchdogMark is on every command that this rig's watchdogs run, under any tick.
func (t *Tick) watchdogMark() proc.Mark {
	return proc.Mark(fmt.Sprintf("WATCHDOG%.12X", sha256.Sum256([]byte(t.home.Dir))))
}

// runWatchdog runs a watchdog's command. What it prints is one finding. Status 1 with no output is how grep and test
// say no, so only a worse one is a failure.
func (t *Tick) runWatchdog(command, dir string) ([]foreman.Finding, error) {
	t.foreman.swept.Do(t.endStrayWatchdogs)
	ctx, cancel := context.WithTimeoutCause(t.ctx, commandPatience, fmt.Errorf("it ran for over %s", text.Age(commandPatience)))
	defer cancel()
	var stdout, stderr text.Head
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(seat.BaseEnviron(t.home), t.watchdogMark().Variable()), &stdout, &stderr
	err := proc.Run(ctx, cmd, proc.NewMark())
	if report := strings.TrimSpace(stdout.String()); report != "" && ctx.Err() == nil {
		return []foreman.Finding{{Key: fmt.Sprintf("%.8x", sha256.Sum256([]byte(report))), Text: report}}, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == 1 && stderr.String() == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("%w %s", err, text.Tail(stderr.String(), 1))
}

func (t *Tick) endStrayWatchdogs() { proc.Family{Marks: []proc.Mark{t.watchdogMark()}}.End(0) }
