package inbox

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// pager is a description that scrolls. It lays its text out again only when what it shows has changed.
type pager struct {
	top, height int
	lines       []styled
	laidOut     layoutKey
}

type layoutKey struct {
	subject                   string
	width, height, generation int
}

// draw shows the document that write makes. A new subject starts at its top.
func (p *pager) draw(m *model, f *frame, r rect, title styled, subject string, write func(*document)) {
	in := r.inner()
	if key := (layoutKey{subject, in.w, in.h, m.generation}); key != p.laidOut {
		if subject != p.laidOut.subject {
			p.top = 0
		}
		d := &document{theme: f.theme, width: in.w, height: in.h}
		write(d)
		p.lines, p.laidOut = d.lines, key
	}
	p.height = in.h
	p.scroll(0)
	var note styled
	if len(p.lines) > in.h {
		arrow := "↓"
		if p.atEnd() {
			arrow = "↑"
		}
		note = f.dim.f("%s %d–%d of %d", arrow, p.top+1, p.top+in.h, len(p.lines))
	}
	f.box(r, f.border, title, note, p.lines[p.top:])
	f.wheel = p.scroll
}

func (p *pager) scroll(lines int) { p.top = max(0, min(p.top+lines, len(p.lines)-p.height)) }

func (p *pager) atEnd() bool { return p.top+p.height >= len(p.lines) }

func (p *pager) pageKeys() []binding {
	return []binding{
		keyPageDown.does(func() { p.scroll(max(1, p.height-1)) }),
		keyPageUp.does(func() { p.scroll(-max(1, p.height-1)) }),
	}
}

// keys are for a pager that has the screen to itself.
func (p *pager) keys() []binding {
	return append(p.pageKeys(),
		keyDown.does(func() { p.scroll(1) }), keyUp.does(func() { p.scroll(-1) }),
		keyFirst.does(func() { p.top = 0 }), keyLast.does(func() { p.scroll(len(p.lines)) }))
}

// cell is one column of a list's row. One of no width takes the room that is left.
type cell struct {
	text  string
	style style
	width int
	right bool
}

// list is rows of which one is selected. The selection stays on its row when the rows change.
type list[T any] struct {
	rows    []T
	key     func(T) string
	at, top int
}

func (l *list[T]) set(rows []T) {
	was, had := l.selected()
	l.rows = rows
	if had {
		l.choose(l.key(was))
	}
	l.move(0)
}

func (l *list[T]) choose(key string) {
	if i := slices.IndexFunc(l.rows, func(row T) bool { return l.key(row) == key }); i >= 0 {
		l.at = i
	}
}

func (l *list[T]) selected() (row T, ok bool) {
	if l.at >= len(l.rows) {
		return row, false
	}
	return l.rows[l.at], true
}

func (l *list[T]) move(rows int) { l.at = max(0, min(l.at+rows, len(l.rows)-1)) }

func (l *list[T]) keys() []binding {
	return []binding{
		keyDown.does(func() { l.move(1) }), keyUp.does(func() { l.move(-1) }),
		keyFirst.does(func() { l.at = 0 }), keyLast.does(func() { l.move(len(l.rows)) }),
	}
}

// draw shows the rows around the selection, under a header if there is one.
func (l *list[T]) draw(f *frame, r rect, title styled, header []cell, cells func(T) []cell) {
	in := r.inner()
	var lines []styled
	if header != nil {
		lines = append(lines, f.row(header, in.w, false))
	}
	room := max(1, in.h-len(lines))
	l.top = max(0, min(max(l.top, l.at-room+1), l.at, len(l.rows)-room))
	for i := l.top; i < min(len(l.rows), l.top+room); i++ {
		f.onClick(rect{r.x, in.y + len(lines), r.w, 1}, func() tea.Cmd {
			l.at = i
			return nil
		})
		lines = append(lines, f.row(cells(l.rows[i]), in.w, i == l.at))
	}
	var note styled
	if len(l.rows) > 0 {
		note = f.dim.f("%d of %d", l.at+1, len(l.rows))
	}
	f.box(r, f.accent, title, note, lines)
}

func (f *frame) row(cells []cell, w int, selected bool) styled {
	look := func(st style) style {
		switch {
		case !selected:
			return st
		case f.banded:
			return st.with(f.selected)
		}
		return f.selected
	}
	spare, line := w, look(f.plain).of(" ")
	if selected {
		line = look(f.key).of("›")
	}
	for _, c := range cells {
		spare -= c.width + 2
	}
	gap := " "
	for _, c := range cells {
		if c.width == 0 {
			c.width = max(1, spare)
		}
		words := clip(f.plain.of(c.text), c.width)
		if c.right {
			words = spaces(c.width-width(words)) + words
		}
		line, gap = line+look(c.style).of(gap+string(fit(words, c.width))), "  "
	}
	return line
}

// wide is the width from which a list and its description sit side by side.
const wide = 120

// split shares an area between a list of some rows and its description. With little height, as under an
// editor, the description has it all.
func split(r rect, rows int) (listArea, description rect) {
	switch {
	case r.w >= wide:
		w := r.w * 48 / 100
		return rect{r.x, r.y, w, r.h}, rect{r.x + w, r.y, r.w - w, r.h}
	case r.h < 16:
		return rect{}, r
	}
	return r.above(min(max(rows, 1)+2, r.h*9/20))
}

// browser is a list beside the description of its selected row.
type browser[T any] struct {
	list[T]
	pager pager
}

// look is how a browser shows its rows.
type look[T any] struct {
	title    styled
	header   []cell
	cells    func(T) []cell
	describe func(*document, T)
	caption  func(T) string
	// empty is said when there are no rows: a headline, then any advice.
	empty []string
}

func newBrowser[T any](key func(T) string) browser[T] { return browser[T]{list: list[T]{key: key}} }

func (b *browser[T]) keys() []binding { return append(b.list.keys(), b.pager.pageKeys()...) }

func (b *browser[T]) show(m *model, f *frame, r rect, l look[T]) {
	row, ok := b.selected()
	if !ok {
		f.notice(r, l.title, l.empty...)
		return
	}
	listArea, description := split(r, len(b.rows)+min(1, len(l.header)))
	caption := f.strong.of(l.caption(row))
	if listArea.h > 0 {
		b.draw(f, listArea, l.title, l.header, l.cells)
	} else {
		caption += f.dim.f(" · %d of %d", b.at+1, len(b.rows))
	}
	b.pager.draw(m, f, description, caption, b.key(row), func(d *document) { l.describe(d, row) })
}

// notice fills an area with a headline and its advice, centred.
func (f *frame) notice(r rect, title styled, said ...string) {
	in := r.inner()
	d := &document{theme: f.theme, width: in.w}
	for i, s := range said {
		if d.gap(); i == 0 {
			d.text(f.strong, s)
		} else {
			d.text(f.dim, s)
		}
	}
	lines := make([]styled, max(0, (in.h-len(d.lines))/2))
	for _, line := range d.lines {
		lines = append(lines, spaces((in.w-width(line))/2)+line)
	}
	f.box(r, f.border, title, "", lines)
}
