package inbox

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gitrig/pkg/ledger"
	"gitrig/pkg/text"
)

// The least room in which the inbox draws.
const minWidth, minHeight = 40, 12

// View implements tea.Model.
func (m *model) View() tea.View {
	f := &frame{theme: m.theme, rows: make([]styled, m.height)}
	m.frame = f
	if m.width < minWidth || m.height < minHeight {
		f.put(0, clip(f.plain.f("The inbox needs %dx%d. Ctrl-C quits.", minWidth, minHeight), m.width))
	} else {
		m.draw(f)
	}
	var content strings.Builder
	for i, row := range f.rows {
		if i > 0 {
			content.WriteByte('\n')
		}
		content.WriteString(string(row))
	}
	return tea.View{Content: content.String(), Cursor: f.cursor, AltScreen: true, MouseMode: tea.MouseModeCellMotion}
}

func (m *model) draw(f *frame) {
	hints := slices.DeleteFunc(m.bindings(), func(b binding) bool { return b.hint == "" })
	footerRows := f.footerRows(hints, m.width)
	status := m.status(f)
	body, bottom := rect{0, 1, m.width, m.height - 1}.above(m.height - 1 - len(status) - footerRows)
	m.header(f)
	if s, isSheet := m.top().(sheet); isSheet {
		behind, own := body.above(body.h - min(s.height(body), body.h-3))
		m.below(1).draw(m, f, behind)
		f.clicks = nil // what is behind a sheet only scrolls
		s.draw(m, f, own)
	} else {
		m.top().draw(m, f, body)
	}
	for i, line := range status {
		f.put(bottom.y+i, " "+line)
	}
	f.footer(hints, rect{0, m.height - footerRows, m.width, footerRows})
}

func (m *model) header(f *frame) {
	labels, total := make([]string, len(m.tabs)), 0
	for i, t := range m.tabs {
		name, count := t.label(m)
		if labels[i] = " " + name + " "; count > 0 {
			labels[i] += fmt.Sprint(count, " ")
		}
		total += len(labels[i]) + 1
	}
	for i := range labels {
		if total > m.width && i != m.tab {
			labels[i] = labels[i][:4] + " "
		}
	}
	line := f.strip(0, labels, m.tab, f.activeTab, func(tab int) tea.Cmd {
		m.goTo(tab)
		return nil
	})
	if name := f.dim.f("gitrig · %s ", m.ledger.Home.Name); width(line+name) < m.width {
		line += spaces(m.width-width(line+name)) + name
	}
	f.put(0, clip(line, m.width))
}

// strip returns a row of labels to click, with the active one marked.
func (f *frame) strip(y int, labels []string, active int, marked style, choose func(int) tea.Cmd) styled {
	var line styled
	for i, label := range labels {
		st := f.plain
		if i == active {
			st = marked
		}
		line += " "
		f.onClick(rect{width(line), y, len(label), 1}, func() tea.Cmd { return choose(i) })
		line += st.of(label)
	}
	return line
}

// status is the last message, and in the room that it leaves, what waits out of sight.
func (m *model) status(f *frame) []styled {
	const most = 3
	d := &document{theme: f.theme, width: m.width - 2}
	if m.message.text == "" && m.loadErr != nil {
		d.text(f.bad, "✗ What you see may be out of date: "+m.loadErr.Error())
	} else {
		d.text(m.message.style, m.message.text)
	}
	lines := d.lines[:min(most, len(d.lines))]
	last := &lines[len(lines)-1]
	var asides styled
	mention := func(aside styled) {
		if width(*last+asides+aside)+3 <= d.width {
			asides += "   " + aside
		}
	}
	// An answer that is still being typed is no cause for a warning.
	if _, editing := m.top().(*editor); len(m.retained.rows) > 0 && !editing {
		mention(f.warn.f("%s (!)", text.Count(len(m.retained.rows), "retained answer")))
	}
	if m.inbox != nil && len(m.inbox.AgentReview) > 0 {
		mention(f.dim.f("Agent review: %d (v)", len(m.inbox.AgentReview)))
	}
	if standstill := m.standstill(); standstill != "" {
		mention(f.warn.of(standstill))
	}
	*last = fit(*last, d.width-width(asides)) + asides
	return lines
}

// standstill says why no work starts, if the cause is the whole rig's.
func (m *model) standstill() string {
	switch in := m.inbox; {
	case in == nil:
	case in.Tick.PID == 0:
		return "The rig is not running"
	case in.Tick.Stalled():
		return "No tick for " + span(in.Tick.Age())
	case in.Hold != nil && in.Hold.Kind == ledger.Pause:
		return "The rig is paused"
	case in.Hold != nil:
		return "The rig is draining"
	}
	return ""
}

func (f *frame) hint(b binding) styled { return f.key.of(b.shown) + " " + f.dim.of(b.hint) }

// footerRows is one if the hints fit on it, and otherwise two.
func (f *frame) footerRows(hints []binding, w int) int {
	for _, b := range hints {
		w -= width(f.hint(b)) + 2
	}
	if w < 0 {
		return 2
	}
	return 1
}

// footer lists what the keys do now. The last hint, which is for help, keeps its corner whatever else must go.
func (f *frame) footer(hints []binding, r rect) {
	hint, last := f.hint, hints[len(hints)-1]
	hints = hints[:len(hints)-1]
	for y := r.y; y < r.y+r.h; y++ {
		line, room := styled(" "), r.w
		if y == r.y+r.h-1 {
			room -= width(hint(last)) + 1
		}
		for ; len(hints) > 0 && width(line+hint(hints[0]))+2 <= room; hints = hints[1:] {
			f.onClick(rect{width(line), y, width(hint(hints[0])), 1}, hints[0].do)
			line += hint(hints[0]) + "  "
		}
		if room < r.w {
			f.onClick(rect{room, y, r.w - room, 1}, last.do)
			line = fit(line, room) + hint(last)
		}
		f.put(y, line)
	}
}

// unread draws the screen of a tab that has nothing to show yet, and reports whether it did.
func (m *model) unread(f *frame, r rect) bool {
	switch {
	case m.inbox != nil:
		return false
	case m.loadErr != nil:
		f.notice(r, "", "The inbox cannot be read.", m.loadErr.Error())
	default:
		f.notice(r, "", "Reading…")
	}
	return true
}
