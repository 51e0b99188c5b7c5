package inbox

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"
)

func awkwardText() *rapid.Generator[string] {
	return rapid.StringOf(rapid.RuneFrom([]rune("aaab  -\n\t\r日本語é\u0301😀\x1b[\a\u009b\u202e\u00a0\u3000")))
}

func TestAnyTextStaysTextAndInsideItsBox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, w := awkwardText().Draw(t, "text"), rapid.IntRange(12, 60).Draw(t, "width")
		d := &document{width: w - 4}
		d.text(d.plain, s)
		d.verbatim("> ", d.plain, s)
		for _, line := range d.lines {
			if width(line) > d.width {
				t.Fatalf("%q would be cut at %d", line, d.width)
			}
		}
		f := &frame{rows: make([]styled, len(d.lines)+3)}
		d.add(f.row([]cell{{text: s, width: 3, right: true}, {text: s}}, d.width, true))
		f.box(rect{0, 0, w, len(f.rows)}, f.plain, f.plain.of(s), f.plain.of(s), d.lines)
		for _, row := range f.rows {
			if width(row) != w || strings.ContainsAny(string(row), "\x1b\a\r\n\t\u009b\u202e") {
				t.Fatalf("drew %q, %d wide", row, width(row))
			}
		}
	})
}

func TestVerbatimDropsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringOf(rapid.RuneFrom([]rune("a -日"))).Draw(t, "command")
		d := &document{width: rapid.IntRange(2, 20).Draw(t, "width")}
		d.verbatim("", d.plain, s)
		var joined styled
		for _, line := range d.lines {
			joined += line
		}
		if string(joined) != s {
			t.Fatalf("drew %q", d.lines)
		}
	})
}

func TestEditorKeepsItsCursorInTheBox(t *testing.T) {
	keys := []tea.KeyPressMsg{
		{Code: tea.KeyLeft}, {Code: tea.KeyRight}, {Code: tea.KeyUp}, {Code: tea.KeyDown}, {Code: tea.KeyHome}, {Code: tea.KeyEnd},
		{Code: tea.KeyBackspace}, {Code: tea.KeyDelete}, {Code: 'w', Mod: tea.ModCtrl}, {Code: 'k', Mod: tea.ModCtrl}, {Code: 'f', Mod: tea.ModAlt},
		{Code: 'x', Text: "x"}, {Code: ' ', Text: " "},
	}
	rapid.Check(t, func(t *rapid.T) {
		e := &editor{buffer: newBuffer(awkwardText().Draw(t, "text")), rows: editorRows}
		area := rect{0, 0, rapid.IntRange(14, 30).Draw(t, "width"), 5}
		for _, k := range rapid.SliceOf(rapid.SampledFrom(keys)).Draw(t, "keys") {
			e.press(k)
			f := &frame{rows: make([]styled, area.h)}
			e.draw(nil, f, area)
			room := area.inner()
			room.w++ // the padding after a full row
			if !room.holds(f.cursor.X, f.cursor.Y) {
				t.Fatalf("the cursor is at %v in %q", f.cursor.Position, f.rows)
			}
		}
	})
}
