// Package inbox is the operator's terminal UI. It draws what package attention works out, and holds no rules.
//
// It uses Bubble Tea without Lip Gloss and Bubbles: at start-up the one runs tmux and the other searches
// PATH, which every gitrig command would pay for.
package inbox

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"gitrig/pkg/attention"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
)

// Run shows a rig's inbox on the process's terminal until the operator quits.
func Run(ctx context.Context, h home.Rig) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	debug.SetGCPercent(-1) // until the first reading is on its way to the screen
	// Detection by the environment alone, as Bubble Tea's own runs `tmux info` before the first frame.
	profile := colorprofile.Env(os.Environ())
	if os.Getenv("NO_COLOR") != "" {
		profile = min(profile, colorprofile.ASCII)
	}
	m := newModel(ctx, profile >= colorprofile.ANSI256)
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithColorProfile(profile), tea.WithFPS(120))
	var err error
	m.ledger, err = ledger.Open(h, func(warning string) {
		go program.Send(then(func() tea.Cmd { return m.say(m.theme.warn, "%s", warning) }))
	})
	if err != nil {
		return err
	}
	go m.follow(program.Send)
	_, err = program.Run()
	return err
}

const (
	// rescan is how often STATE is read with no event, since events are only hints.
	rescan = 10 * time.Second
	// breath keeps a rig that commits without pause from taking a whole core.
	breath = 25 * time.Millisecond
	// gcPercent is high as the heap is a few megabytes, so by default a large rig would be collected during each reading.
	gcPercent = 400
)

// follow reads the inbox at the start and after each change to STATE. It runs beside the loop.
func (m *model) follow(send func(tea.Msg)) {
	changed, err := m.ledger.Store.Watch(m.ctx)
	if err != nil {
		go send(then(func() tea.Cmd { return m.say(m.theme.warn, "Changes show only every %s: %v", rescan, err) }))
	}
	for {
		in, err := attention.Load(m.ledger)
		send(then(func() tea.Cmd { return m.loaded(in, err) }))
		time.Sleep(breath)
		debug.SetGCPercent(gcPercent)
		select {
		case <-m.ctx.Done():
			return
		case <-changed:
		case <-m.stale:
		case <-time.After(rescan):
		}
	}
}
