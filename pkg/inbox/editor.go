package inbox

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// editor is a sheet that takes typing. Every key that it does not bind is text.
type editor struct {
	buffer
	title, placeholder string
	rows               int // that it starts with; one that starts with one takes no new lines
	send               key
	// submit gets the text, and closes the editor if it takes it.
	submit func(text string) tea.Cmd
	// changed, if set, gets the text after each edit.
	changed func(text string) tea.Cmd
	// left, if set, runs after Escape.
	left func() tea.Cmd
	top  int
}

// editorRows is the height at which an editor of several lines starts.
const editorRows = 3

func (e *editor) keys(m *model) []binding {
	keys := []binding{e.send.runs(func() tea.Cmd { return e.submit(e.String()) })}
	if e.rows > 1 {
		newline := keyNewline
		if !e.send.matches("enter") {
			newline = key{"enter " + newline.strokes, "Enter", newline.hint, ""}
		}
		keys = append(keys, newline.runs(func() tea.Cmd { return e.edit(func(b *buffer) { b.insert("\n") }) }))
	}
	return append(keys, keyLeave.runs(func() tea.Cmd {
		if m.pop(); e.left != nil {
			return e.left()
		}
		return nil
	}))
}

func (e *editor) edit(change func(*buffer)) tea.Cmd {
	before := e.String()
	change(&e.buffer)
	if e.changed == nil || e.String() == before {
		return nil
	}
	return e.changed(e.String())
}

func (e *editor) height(r rect) int {
	return min(max(e.rows, len(e.wrap(r.inner().w))), max(e.rows, r.h/2)) + 2
}

func (e *editor) draw(_ *model, f *frame, r rect) {
	in := r.inner()
	starts := e.wrap(in.w)
	row := e.row()
	e.top = max(0, min(max(e.top, row-in.h+1), row, len(starts)-in.h))
	var lines []styled
	for i := e.top; i < min(len(starts), e.top+in.h); i++ {
		lines = append(lines, f.plain.of(string(e.text[starts[i]:e.rowEnd(i)])))
	}
	if len(e.text) == 0 {
		lines = []styled{f.dim.of(e.placeholder)}
	}
	f.box(r, f.accent, f.heading.of(e.title), "", lines)
	f.cursor = tea.NewCursor(in.x+width(f.plain.of(string(e.text[starts[row]:e.at]))), in.y+row-e.top)
}

// buffer is text with a cursor.
type buffer struct {
	text   []rune
	at     int
	starts []int // where each row began when it was last wrapped
}

func newBuffer(s string) buffer {
	b := buffer{starts: []int{0}}
	b.insert(s)
	return b
}

func (b *buffer) String() string { return string(b.text) }

func (b *buffer) insert(s string) {
	typed := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(s))
	b.text, b.at = slices.Insert(b.text, b.at, typed...), b.at+len(typed)
}

// cut deletes between the cursor and another place.
func (b *buffer) cut(to int) {
	from, to := min(b.at, to), max(b.at, to)
	b.text, b.at = slices.Delete(b.text, from, to), from
}

func (b *buffer) press(k tea.KeyPressMsg) {
	inLine := func(r rune) bool { return r != '\n' }
	word := func(step int) int {
		return b.skip(b.skip(b.at, step, unicode.IsSpace), step, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	switch k.String() {
	case "left", "ctrl+b":
		b.at = max(0, b.at-1)
	case "right", "ctrl+f":
		b.at = min(len(b.text), b.at+1)
	case "up", "ctrl+p":
		b.climb(-1)
	case "down", "ctrl+n":
		b.climb(1)
	case "alt+b", "alt+left", "ctrl+left":
		b.at = word(-1)
	case "alt+f", "alt+right", "ctrl+right":
		b.at = word(1)
	case "home", "ctrl+a":
		b.at = b.skip(b.at, -1, inLine)
	case "end", "ctrl+e":
		b.at = b.skip(b.at, 1, inLine)
	case "backspace", "ctrl+h", "shift+backspace":
		b.cut(max(0, b.at-1))
	case "delete", "ctrl+d":
		b.cut(min(len(b.text), b.at+1))
	case "ctrl+w", "alt+backspace":
		b.cut(word(-1))
	case "ctrl+u":
		b.cut(b.skip(b.at, -1, inLine))
	case "ctrl+k":
		b.cut(b.skip(b.at, 1, inLine))
	default:
		b.insert(k.Text)
	}
}

// skip steps over the characters that pass, forwards or backwards.
func (b *buffer) skip(at, step int, pass func(rune) bool) int {
	for step < 0 && at > 0 && pass(b.text[at-1]) || step > 0 && at < len(b.text) && pass(b.text[at]) {
		at += step
	}
	return at
}

func (b *buffer) climb(rows int) {
	if from, to := b.row(), b.row()+rows; to >= 0 && to < len(b.starts) {
		b.at = min(b.starts[to]+b.at-b.starts[from], b.rowEnd(to))
	}
}

// wrap breaks the text into rows, at spaces where it can, with a cell to spare for the cursor.
func (b *buffer) wrap(w int) []int {
	b.starts = append(b.starts[:0], 0)
	used, wordStart, wordWidth := 0, 0, 0
	for i, r := range b.text {
		if r == '\n' {
			b.starts, used, wordStart, wordWidth = append(b.starts, i+1), 0, i+1, 0
			continue
		}
		cells := 1
		if r < ' ' || r > '~' {
			cells = width(style{}.of(string(r)))
		}
		if used+cells >= w && used > 0 && (r != ' ' || used >= w) {
			if wordWidth == used || wordWidth+cells >= w {
				wordStart, wordWidth = i, 0
			}
			b.starts, used = append(b.starts, wordStart), wordWidth
		}
		if used, wordWidth = used+cells, wordWidth+cells; r == ' ' {
			wordStart, wordWidth = i+1, 0
		}
	}
	return b.starts
}

// row is the one that the cursor is on.
func (b *buffer) row() int {
	after, _ := slices.BinarySearch(b.starts, b.at+1)
	return after - 1
}

// rowEnd is the last place that the cursor can have on a row, leaving out a character that ends it by force.
func (b *buffer) rowEnd(row int) int {
	if row+1 == len(b.starts) {
		return len(b.text)
	}
	end := min(b.starts[row+1], len(b.text))
	if end > 0 && unicode.IsSpace(b.text[end-1]) {
		end--
	}
	return end
}

// choice is one row of a picker.
type choice struct {
	label, detail string
	take          func() tea.Cmd
}

// picker is a sheet that offers a few choices.
type picker struct {
	list[choice]
	title, ticket string
}

func (m *model) pick(title, ticket string, choices []choice) {
	m.push(&picker{list: list[choice]{rows: choices}, title: title, ticket: ticket})
}

func (p *picker) height(rect) int { return len(p.rows) + 2 }

func (p *picker) keys(m *model) []binding {
	return slices.Concat([]binding{keyOpen.as("choose").runs(func() tea.Cmd {
		m.pop()
		return p.rows[p.at].take()
	})}, p.list.keys(), m.copyKey(p.ticket))
}

func (p *picker) draw(_ *model, f *frame, r rect) {
	p.list.draw(f, r, f.heading.of(p.title), nil, func(c choice) []cell {
		return []cell{{text: c.label, width: 24}, {text: c.detail, style: f.dim}}
	})
}
