package inbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gitrig/pkg/text"
)

// styled is one line that is safe to draw. Text from outside becomes one only through a style.
type styled string

// style is a set of text attributes. The zero style is the terminal's own.
type style ansi.Style

// of draws s on one line, with whatever could steer a terminal spelled out.
func (st style) of(s string) styled {
	s = strings.ReplaceAll(strings.ReplaceAll(text.Safe(s), "\n", " "), "\t", "    ")
	if len(st) == 0 || s == "" {
		return styled(s)
	}
	return styled(ansi.Style(st).Styled(s))
}

func (st style) f(format string, args ...any) styled { return st.of(fmt.Sprintf(format, args...)) }

func (st style) with(other style) style { return slices.Concat(st, other) }

// theme gives each meaning its look. No meaning rests on colour alone.
type theme struct {
	plain, strong, dim, border   style
	accent, heading, key         style
	good, warn, bad, special     style
	selected, activeTab, command style
	// banded is set when selected is a background that coloured text reads well on.
	banded bool
}

// anyTheme uses the terminal's own palette, for when its background is unknown or colour is off.
func anyTheme() theme {
	return palette(style(ansi.Style{}.Faint()), ansi.Blue, ansi.Green, ansi.Magenta, ansi.Red, ansi.Cyan)
}

// tunedTheme is for a terminal that has said how dark its background is.
func tunedTheme(dark bool) theme {
	type shade = ansi.IndexedColor
	pick := func(onDark, onLight shade) shade {
		if dark {
			return onDark
		}
		return onLight
	}
	t := palette(colour(pick(246, 242)), pick(75, 25), pick(114, 28), pick(215, 130), pick(210, 160), pick(183, 91))
	t.border, t.banded = colour(pick(240, 249)), true
	t.selected = style(ansi.Style{}.BackgroundColor(pick(237, 254)))
	return t
}

func colour(c ansi.Color) style { return style(ansi.Style{}.ForegroundColor(c)) }

func palette(dim style, accent, good, warn, bad, special ansi.Color) theme {
	bold, reverse := style(ansi.Style{}.Bold()), style(ansi.Style{}.Reverse(true))
	return theme{
		strong: bold, dim: dim, border: dim,
		accent: colour(accent), heading: colour(accent).with(bold), key: colour(accent).with(bold),
		good: colour(good), warn: colour(warn), bad: colour(bad), special: colour(special),
		selected: reverse, activeTab: colour(accent).with(bold).with(reverse), command: colour(warn).with(bold),
	}
}
