package question

import (
	"fmt"
	"strings"
	"unicode"
)

// Reveal writes a command so that each of its characters can be seen. A line's end is marked ↵, a tab →, and a
// space that ends a line ·. Whatever else draws nothing or could pass for one of those marks is written ‹U+200B›.
func Reveal(command string) string {
	var b strings.Builder
	for line := range strings.Lines(command) {
		line, ended := strings.CutSuffix(line, "\n")
		kept := strings.TrimRight(line, " ")
		for _, r := range kept {
			switch {
			case r == '\t':
				b.WriteRune('→')
			case hidden(r) || strings.ContainsRune("↵→·‹›", r):
				fmt.Fprintf(&b, "‹U+%04X›", r)
			default:
				b.WriteRune(r)
			}
		}
		b.WriteString(strings.Repeat("·", len(line)-len(kept)))
		if ended {
			b.WriteString("↵\n")
		}
	}
	return b.String()
}

func hidden(r rune) bool {
	const blankBraille = '\u2800'
	return !unicode.IsPrint(r) || r == blankBraille || r == unicode.ReplacementChar ||
		unicode.In(r, unicode.Mn, unicode.Me, unicode.Other_Default_Ignorable_Code_Point)
}
