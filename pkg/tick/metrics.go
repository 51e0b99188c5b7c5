package tick

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"

	"gitrig/pkg/audit"
	"gitrig/pkg/clock"
	"gitrig/pkg/page"
	"gitrig/pkg/proc"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
)

// runMetrics has the auditor make a pass now and at each interval. A timer stands still while the machine sleeps,
// so it is the wall clock that is asked, and the passes that were missed are not made up.
func (t *Tick) runMetrics() {
	started, made := clock.Now(), time.Duration(-1)
	pass := func() error {
		due := clock.Now().Sub(started) / audit.Interval
		if due == made {
			return nil
		}
		made = due
		return t.audit()
	}
	if err := pass(); err != nil && t.ctx.Err() == nil {
		t.log.Warn("the auditor's first pass failed", "error", err)
	}
	t.every(slowTimer, "the auditor's pass", pass)
}

// audit runs in a process of its own, which gives back the memory that SQLite and the transcripts take.
func (t *Tick) audit() error {
	var output bytes.Buffer
	cmd := exec.Command(t.home.Binary(), "audit", "--quiet", "--rig", t.home.Name)
	cmd.Stderr = &output
	if err := proc.Run(t.ctx, cmd, proc.NewMark()); err != nil {
		return fmt.Errorf("%w: %s", err, text.Tail(output.String(), 5))
	}
	if output.Len() > 0 {
		t.log.Warn("the auditor could not read everything", "output", text.Tail(output.String(), 5))
	}
	return nil
}

// noteUsage tells the auditor the tokens of a seat that leaves no transcript on this machine.
func (t *Tick) noteUsage(s *occupant, before provider.Status) {
	total := s.Agent.Gauges.Tokens
	if total == before.Gauges.Tokens || total == 0 || !s.Launch.Remote && s.Row.Provider != rig.Managed {
		return
	}
	usage := audit.Usage{Time: clock.Now(), Seat: s.name, Provider: s.Row.Provider, Launch: s.Launch.At, Total: total}
	if err := usage.Append(t.home); err != nil {
		t.log.Warn("a seat's tokens were not recorded", "seat", s.name, "error", err)
	}
}

// keepPage starts the page again whenever it has died.
func (t *Tick) keepPage() {
	t.every(slowTimer, "starting the page again", func() error {
		return page.Revive(t.ctx, t.home, func(log string) { t.log.Warn("the page has ended", "log", log) })
	})
}
