package provider

import (
	"slices"
	"strings"

	"gitrig/pkg/text"
)

// LastWords returns, on one line and without the frames that agents draw, the last lines that say anything new.
func (s Screen) LastWords(lines int) string {
	var said []string
	for line := range strings.Lines(s.Text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return r >= '─' && r <= '▟' })
		if line = text.Line(strings.Join(words, " ")); line != "" {
			said = append(said, line)
		}
	}
	said = slices.Compact(said)
	return strings.Join(said[max(0, len(said)-lines):], " ")
}
