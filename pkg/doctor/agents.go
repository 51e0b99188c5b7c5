package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/mail"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/text"
)

const (
	greeting = `This is a check by "gitrig doctor". Reply with the word ok, use no tool, and end your turn.`
	// answerPatience covers the start of an agent and one short turn.
	answerPatience = 90 * time.Second
)

// agentChecks returns one check for each provider that these seats use.
func (d *doctor) agentChecks(ctx context.Context, seats []rig.Seat) (checks []func() []Finding) {
	for _, name := range []rig.Provider{rig.Claude, rig.Codex, rig.Command, rig.Managed} {
		own := slices.DeleteFunc(slices.Clone(seats), func(s rig.Seat) bool {
			return s.Provider != name || s.Disabled != "" || d.live != nil && d.live.Nomad.Hosts(s.Name)
		})
		if len(own) > 0 {
			checks = append(checks, func() []Finding { return d.checkAgent(ctx, own) })
		}
	}
	return checks
}

// checkAgent tries a seat of the running rig, and otherwise one that it starts for the purpose.
func (d *doctor) checkAgent(ctx context.Context, seats []rig.Seat) []Finding {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	name, driver := string(seats[0].Provider), seat.ProviderOf(seats[0].Provider)
	_, signsIn := driver.(provider.Account)
	var f Finding
	switch _, err := driver.Version(ctx); {
	case err != nil:
		f = finding(name, err, "")
	case d.live != nil && d.ledger != nil && seat.Supervision(d.home).PID != 0 && !d.Quick:
		f = d.roundTrip(ctx, seats)
	case signsIn:
		f = d.tryAlone(ctx, seats[0])
	default:
		return nil
	}
	if f.Check = name; d.live == nil {
		f = optional(f)
	}
	return []Finding{f}
}

// describe names what answered.
func describe(g provider.Gauges) string {
	known := slices.DeleteFunc([]string{g.Version, g.Model, g.Billing}, func(s string) bool { return s == "" })
	if len(known) == 0 {
		return ""
	}
	return " (" + strings.Join(known, ", ") + ")"
}

// judge turns a state in which a seat takes no work into a finding. A limit that lifts by itself is no fault.
func judge(who string, state provider.State, reason string, limit *provider.Limit) Finding {
	f := Finding{Verdict: Unhealthy, Text: fmt.Sprintf("%s is %s: %s", who, state, cmp.Or(reason, "see `gitrig status`"))}
	if limit != nil && limit.Kind == provider.Spent {
		f.Verdict = Remark
	}
	return f
}

// roundTrip sends a message the way that all mail goes, and waits for the end of the turn.
func (d *doctor) roundTrip(ctx context.Context, seats []rig.Seat) Finding {
	view, err := d.ledger.View()
	if err != nil {
		return finding("", err, "")
	}
	if hold, _ := view.Hold(ledger.Pause); hold != nil {
		return Finding{Verdict: Remark, Text: "no message was sent: " + hold.String()}
	}
	var chosen string
	var record seat.Record
	until(ctx, func() (settled bool) {
		settled = true
		for _, s := range seats {
			now := seat.Load(d.home, s.Name)
			if free := now.State == provider.Idle && now.Ticket == ""; free || chosen == "" || chosen == s.Name {
				if chosen, record = s.Name, now; free {
					return true
				}
			}
			settled = settled && now.State != provider.Starting
		}
		return settled
	})
	switch {
	case record.State == provider.Busy || record.State == provider.Idle && record.Ticket != "":
		return Finding{Verdict: Remark, Text: "no message was sent, as no seat is free; " + chosen + " is at work" + describe(record.Agent.Gauges)}
	case record.State != provider.Idle:
		return judge(chosen, record.State, record.Reason, record.Agent.Limit)
	}
	return d.greet(ctx, chosen)
}

func (d *doctor) greet(ctx context.Context, name string) Finding {
	before := seat.Load(d.home, name).Agent.Acknowledged
	var message mail.Message
	err := d.ledger.Update(ledger.Operator, func(c *ledger.Change) (err error) {
		message, err = c.Send(mail.Message{To: name, Text: greeting})
		return err
	})
	if err != nil {
		return finding("", err, "")
	}
	began := time.Now()
	var record seat.Record
	var taken, failed, over, held bool
	until(ctx, func() bool {
		left := !d.waits(message)
		record = seat.Load(d.home, name)
		current, idle := record.Agent.Acknowledged == message.ID(), record.State == provider.Idle
		taken = current || left
		// The seat may have gone straight on to other work. Its record shows that a moment after its mailbox does.
		over = current && idle || left && !current && record.Agent.Acknowledged != before
		failed = record.Agent.Failure != nil && record.Agent.Failure.Message == message.ID()
		held = !taken && idle && (record.Cause == seat.ForQuota || record.Cause == seat.ForHost)
		return over || failed || held || taken && record.State != provider.Busy || record.State == provider.Dead
	})
	if !taken {
		// Left in the mailbox, it would hold up the mail behind it.
		err = d.ledger.Update(ledger.Operator, func(c *ledger.Change) error { return c.Settle(message, journal.MailDropped, "doctor withdrew it") })
	}
	switch {
	case failed:
		return finding("", errors.Join(fmt.Errorf("%s did not take a message: %s; see `gitrig peek %[1]s`", name, record.Agent.Failure.Reason), err), "")
	case held:
		return Finding{Verdict: Remark, Text: name + " may not start a turn now: " + record.Reason}
	case over:
		return finding("", nil, "%s took a message and ended its turn in %.1f s%s", name, time.Since(began).Seconds(), describe(record.Agent.Gauges))
	case ctx.Err() != nil:
		return judge(name+" gave no answer in "+text.Age(answerPatience)+", and", record.State, record.Reason, nil)
	default:
		return judge(name, record.State, record.Reason, record.Agent.Limit)
	}
}

// waits reports whether a message is still in its mailbox.
func (d *doctor) waits(message mail.Message) bool {
	view, err := d.ledger.View()
	if err == nil {
		_, err = view.Read(message.Path())
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// until waits for a condition, or for the end of ctx.
func until(ctx context.Context, condition func() bool) {
	for !condition() && ctx.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
}

// checkSeats names each seat that cannot work, and each limit of the machine that the table would pass.
func (d *doctor) checkSeats(ctx context.Context) (found []Finding) {
	running := seat.Supervision(d.home).PID != 0
	watchers := 0
	for _, s := range d.live.Seats {
		if s.Disabled != "" {
			continue
		}
		// The agents watch files, each through this many inotify instances.
		watchers += map[rig.Provider]int{rig.Claude: 1, rig.Codex: 2}[s.Provider]
		_, err := seat.AgentEnviron(d.home, d.live, s)
		// A relative path is in the clone, and a confined seat may get its program from its environment.
		if err == nil && s.Provider == rig.Command && s.Environment == "" && (filepath.IsAbs(s.Command[0]) || !strings.Contains(s.Command[0], "/")) {
			if _, err = exec.LookPath(s.Command[0]); err != nil {
				err = fmt.Errorf("%w: install it, or correct the seat's `command` in seats.json", err)
			}
		}
		if d.live.Nomad.Hosts(s.Name) {
			err = nil // its variables and its program are its node's
		}
		record := seat.Load(d.home, s.Name)
		if err == nil && running && (record.State == provider.Dead || record.State == provider.Unknown) {
			err = errors.New(judge("it", record.State, record.Reason, nil).Text)
		}
		// Only the seat itself shows what the rig's own session can reach.
		if err == nil && running && record.State == provider.LoggedOut {
			err = errors.New(judge("it", record.State, record.Reason, nil).Text + d.keychainAdvice(ctx, s))
		}
		if err != nil {
			found = append(found, finding("seat "+s.Name, err, ""))
		}
	}
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_instances")
	if allowed, err := strconv.Atoi(strings.TrimSpace(string(setting))); err == nil && watchers > allowed/2 {
		found = append(found, Finding{"inotify", Remark, fmt.Sprintf(
			"the agents take %d of your %d instances: raise that with `sudo sysctl fs.inotify.max_user_instances=1024`", watchers, allowed)})
	}
	return found
}

// Prove has the agent of each of these seats, which have just been started, answer once. It stops at the first failure.
func Prove(ctx context.Context, l *ledger.Ledger, live *rig.Rig, first []rig.Seat, say func(string)) error {
	d := &doctor{home: l.Home, live: live, ledger: l}
	for _, row := range first {
		record := seat.Load(l.Home, row.Name)
		f := finding("", nil, "%s is running", row.Name)
		switch {
		case record.State != provider.Idle && record.State != provider.Busy:
			f = judge(row.Name, record.State, record.Reason, record.Agent.Limit)
		case record.Node.Remote():
			f = finding("", nil, "%s is running on node %s, where it was asked for no answer", row.Name, record.Node.Name)
		case row.Provider == rig.Claude || row.Provider == rig.Codex:
			// The drain may be past its deadline, when mail is held, so the agent answers in a trial of its own.
			patient, cancel := context.WithTimeout(ctx, answerPatience)
			f = d.tryAlone(patient, row)
			cancel()
		}
		if f.Verdict == Unhealthy {
			return fmt.Errorf("%s is not proven, so no other seat was started: %s", row.Provider, f.Text)
		}
		say(fmt.Sprintf("%s: %s", row.Provider, f.Text))
	}
	for _, f := range d.checkSeats(ctx) {
		if f.Verdict == Unhealthy {
			return fmt.Errorf("%s: %s", f.Check, f.Text)
		}
	}
	return nil
}
