package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzSafe(f *testing.F) {
	for _, seed := range []string{"plain\ttext\n", "\x1b[2J\r\n", "a\x7f\u0085\u202eb", "\xff\xc2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		safe := Safe(s)
		harmful := func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
		}
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, harmful) || Safe(safe) != safe || strings.ContainsAny(Line(s), "\n\t") {
			t.Errorf("%q becomes %q, and on one line %q", s, safe, Line(s))
		}
	})
}
