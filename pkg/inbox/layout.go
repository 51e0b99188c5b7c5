package inbox

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gitrig/pkg/text"
)

// rect is an area of the terminal, in cells.
type rect struct{ x, y, w, h int }

func (r rect) holds(x, y int) bool { return x >= r.x && x < r.x+r.w && y >= r.y && y < r.y+r.h }

// inner is the room for text inside a box.
func (r rect) inner() rect { return rect{r.x + 2, r.y + 1, max(1, r.w-4), max(0, r.h-2)} }

// above cuts off the first rows.
func (r rect) above(rows int) (top, rest rect) {
	return rect{r.x, r.y, r.w, rows}, rect{r.x, r.y + rows, r.w, r.h - rows}
}

// frame is one drawing of the whole terminal. Its areas are filled from left to right.
type frame struct {
	theme
	rows   []styled
	clicks []target
	// wheel scrolls whatever description is on show.
	wheel  func(lines int)
	cursor *tea.Cursor
}

// target is an area that answers a click.
type target struct {
	rect
	click func() tea.Cmd
}

func (f *frame) onClick(r rect, click func() tea.Cmd) { f.clicks = append(f.clicks, target{r, click}) }

func (f *frame) put(y int, line styled) {
	if y >= 0 && y < len(f.rows) {
		f.rows[y] += line
	}
}

// box draws lines in a border, with a title on its top edge and a note on its bottom edge.
func (f *frame) box(r rect, edge style, title, note styled, lines []styled) {
	if r.h < 2 {
		return
	}
	label := func(s styled) (styled, styled) {
		if s != "" {
			s = " " + clip(s, r.w-6) + " "
		}
		return s, edge.of(strings.Repeat("─", max(0, r.w-3-width(s))))
	}
	title, rule := label(title)
	f.put(r.y, edge.of("╭─")+title+rule+edge.of("╮"))
	side := edge.of("│")
	for y := range r.h - 2 {
		var line styled
		if y < len(lines) {
			line = lines[y]
		}
		f.put(r.y+1+y, side+" "+fit(line, r.w-4)+" "+side)
	}
	note, rule = label(note)
	f.put(r.y+r.h-1, edge.of("╰")+rule+note+edge.of("─╯"))
}

// Widths are counted as terminals and multiplexers commonly do, character by character.
func width(s styled) int { return ansi.StringWidthWc(string(s)) }

func clip(s styled, w int) styled { return styled(ansi.TruncateWc(string(s), max(0, w), "…")) }

func spaces(n int) styled { return styled(strings.Repeat(" ", max(0, n))) }

// fit makes a line exactly w cells wide.
func fit(s styled, w int) styled {
	have := width(s)
	if have > w {
		s = clip(s, w)
		have = width(s)
	}
	return s + spaces(w-have)
}

// document gathers the lines of a description at one width.
type document struct {
	theme
	width int
	// height is how many lines show without scrolling.
	height int
	lines  []styled
}

func (d *document) add(lines ...styled) { d.lines = append(d.lines, lines...) }

// gap leaves one empty line, except at the start.
func (d *document) gap() {
	if n := len(d.lines); n > 0 && d.lines[n-1] != "" {
		d.add("")
	}
}

func (d *document) section(title string) {
	d.gap()
	d.add(d.heading.of(title))
}

// text wraps a text at its spaces.
func (d *document) text(st style, s string) { d.item("", st, s) }

// item is text that hangs from a label.
func (d *document) item(label styled, st style, s string) {
	indent := width(label)
	room := max(2, d.width-indent)
	for line := range strings.SplitSeq(expand(strings.TrimRight(s, "\n")), "\n") {
		// Wrap can leave a line too long where a word's break falls at the edge.
		for part := range strings.SplitSeq(ansi.HardwrapWc(ansi.WrapWc(line, room, ""), room, true), "\n") {
			d.add(label + st.of(part))
			label = spaces(indent)
		}
	}
}

// verbatim wraps at the edge and drops no space, for commands, diffs and logs.
func (d *document) verbatim(margin styled, st style, s string) {
	for part := range strings.SplitSeq(ansi.HardwrapWc(expand(strings.TrimSuffix(s, "\n")), max(2, d.width-width(margin)), true), "\n") {
		d.add(margin + st.of(part))
	}
}

// field is a labelled value, left out if there is none.
func (d *document) field(name, value string) {
	if value != "" {
		d.item(d.dim.f("%-10s", name), d.plain, value)
	}
}

func expand(s string) string { return strings.ReplaceAll(text.Safe(s), "\t", "    ") }

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " · ")
}
