package inbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/attention"
	"gitrig/pkg/clock"
	"gitrig/pkg/forge"
	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

// screen is a tab, or a dialog over one.
type screen interface {
	draw(m *model, f *frame, r rect)
	// keys returns what the keyboard does now, in the footer's order. The first match wins.
	keys(m *model) []binding
}

// tab is a screen with a place in the header.
type tab interface {
	screen
	label(m *model) (name string, count int)
}

// sheet is a dialog at the bottom, under which the screen before it stays in view.
type sheet interface {
	screen
	height(r rect) int
}

// refresher is a screen that has something to do after each reading of STATE.
type refresher interface{ refresh(m *model) tea.Cmd }

// then is what to do in the loop once slow work beside it has ended.
type then func() tea.Cmd

// The tabs, in their order.
const (
	needsYouTab = iota
	deferredTab
	followingTab
	blockedTab
	seatsTab
)

type model struct {
	ctx    context.Context
	ledger *ledger.Ledger
	stale  chan struct{} // asks for a new reading

	inbox   *attention.Inbox // nil until the first reading
	loadErr error
	now     time.Time
	// generation rises when anything that a description is made from has changed.
	generation int

	tabs        []tab
	tab, before int // before is where b returns to
	dialogs     []screen
	seats       *seats
	retained    *retained
	previews    map[string]*outcome[forge.Issue]
	limits      forge.Limits
	drafts      map[string]string // of messages and tickets, while the inbox runs

	theme         theme
	colourful     bool
	width, height int
	frame         *frame // the last one drawn
	stroke        string // the key being handled; empty for a click
	message       message
}

// message is the last thing that the inbox had to say. The next key clears it.
type message struct {
	style style
	text  string
}

func newModel(ctx context.Context, colourful bool) *model {
	m := &model{
		ctx: ctx, stale: make(chan struct{}, 1), now: clock.Now(), theme: anyTheme(), colourful: colourful, frame: &frame{},
		seats: newSeats(), retained: newRetained(), previews: map[string]*outcome[forge.Issue]{}, drafts: map[string]string{},
	}
	m.tabs = []tab{newItems(needsYouTab), newItems(deferredTab), newItems(followingTab), newBlocked(), m.seats}
	return m
}

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return tea.Batch(tea.RequestBackgroundColor, m.beat()) }

// beat keeps ages, deferrals and the seats up to date, none of which makes a commit.
func (m *model) beat() tea.Cmd {
	return tea.Batch(m.seats.poll(m), tea.Tick(time.Second, func(time.Time) tea.Msg {
		return then(func() tea.Cmd {
			if m.now = clock.Now(); m.inbox != nil && !m.inbox.Expires.IsZero() && m.now.After(m.inbox.Expires) {
				m.reload()
			}
			return m.beat()
		})
	}))
}

func (m *model) reload() {
	select {
	case m.stale <- struct{}{}:
	default:
	}
}

// loaded takes a reading of STATE. After a failed one, the last good one stays on show.
func (m *model) loaded(in *attention.Inbox, err error) tea.Cmd {
	if m.loadErr = err; err != nil {
		return nil
	}
	m.inbox, m.now = in, clock.Now()
	m.generation++
	cmds := []tea.Cmd{m.retained.read(m)}
	screens := slices.Clone(m.dialogs)
	for _, t := range m.tabs {
		screens = append(screens, t)
	}
	for _, s := range screens {
		if r, ok := s.(refresher); ok {
			cmds = append(cmds, r.refresh(m))
		}
	}
	return tea.Batch(cmds...)
}

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case then:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		if m.colourful {
			m.theme = tunedTheme(msg.IsDark())
			m.generation++
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		if e, editing := m.top().(*editor); editing {
			cmd = e.edit(func(b *buffer) { b.insert(msg.Content) })
		}
	case tea.MouseWheelMsg:
		if lines := map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button]; m.frame.wheel != nil {
			m.frame.wheel(lines)
		}
	case tea.MouseClickMsg:
		if i := slices.IndexFunc(m.frame.clicks, func(t target) bool { return t.holds(msg.X, msg.Y) }); i >= 0 && msg.Button == tea.MouseLeft {
			m.message, m.stroke = message{}, ""
			cmd = tea.Batch(m.frame.clicks[i].click(), m.seats.catchUp(m))
		}
	}
	return m, cmd
}

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	// Two Escapes that arrive together, as over a slow link, read as Alt-Escape.
	if escape := (tea.KeyPressMsg{Code: tea.KeyEscape}); msg.String() == "alt+esc" {
		return tea.Batch(m.press(escape), m.press(escape))
	}
	if m.message, m.stroke = (message{}), msg.String(); m.stroke == "ctrl+c" {
		return tea.Quit
	}
	for _, b := range m.bindings() {
		if b.matches(m.stroke) {
			return tea.Batch(b.do(), m.seats.catchUp(m))
		}
	}
	if e, editing := m.top().(*editor); editing {
		return e.edit(func(b *buffer) { b.press(msg) })
	}
	return nil
}

// bindings returns the top screen's keys, then those that it shares with others of its kind.
func (m *model) bindings() []binding {
	top := m.top()
	own, showHelp := top.keys(m), func() { m.push(&help{}) }
	switch top.(type) {
	case *editor:
		return append(own, key{"f1", "F1", "help", ""}.does(showHelp))
	case tab:
		own = append(own, keyQuit.runs(func() tea.Cmd { return tea.Quit }))
	case *affected:
		own = append(own, keyBack.does(m.pop), keyQuit.does(m.pop))
	default:
		return append(own, keyBack.does(m.pop), keyQuit.does(m.pop), keyHelp.does(showHelp))
	}
	return append(own,
		keyNextTab.does(func() { m.goTo((m.tab + 1) % len(m.tabs)) }),
		keyPrevTab.does(func() { m.goTo((m.tab + len(m.tabs) - 1) % len(m.tabs)) }),
		keyBlocked.does(func() {
			if m.tab == blockedTab {
				m.goTo(m.before)
			} else {
				m.goTo(blockedTab)
			}
		}),
		keyRetained.runs(func() tea.Cmd {
			m.push(m.retained)
			return m.retained.read(m)
		}),
		keyRefresh.runs(func() tea.Cmd {
			m.reload()
			return m.say(m.theme.dim, "Refreshed.")
		}),
		keyNew.runs(m.newTicket), keyHelp.does(showHelp))
}

func (m *model) goTo(tab int) {
	if m.tab != blockedTab {
		m.before = m.tab
	}
	m.tab, m.dialogs = tab, nil
}

func (m *model) top() screen { return m.below(0) }

// below returns the screen that many under the top one.
func (m *model) below(depth int) screen {
	if at := len(m.dialogs) - 1 - depth; at >= 0 {
		return m.dialogs[at]
	}
	return m.tabs[m.tab]
}

func (m *model) push(s screen) { m.dialogs = append(m.dialogs, s) }

func (m *model) pop() { m.dialogs = m.dialogs[:max(0, len(m.dialogs)-1)] }

func (m *model) say(st style, format string, args ...any) tea.Cmd {
	m.message = message{st, fmt.Sprintf(format, args...)}
	return nil
}

func (m *model) fail(err error) tea.Cmd { return m.say(m.theme.bad, "✗ %v", err) }

func (m *model) age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return span(m.now.Sub(since))
}

// span writes a duration without seconds, which would keep the whole screen ticking.
func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "<1m"
	case d < 2*time.Minute:
		return "1m"
	}
	return text.Age(d)
}

// when writes a time in the operator's zone.
func when(t time.Time) string { return t.Local().Format("Mon 2 Jan 15:04") }
