package environment

import (
	"strings"
	"testing"
)

func FuzzEntries(f *testing.F) {
	for _, seed := range []string{"Requests[socks] >= 2.0, <3", "@scope/name@^1.2", "a@npm:b@1", "*.Example.org:8080", "[::1]:5432"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		for kind, parse := range parsers {
			stored, problem := parse(typed)
			if problem != nil {
				continue
			}
			if again, _ := parse(stored); again != stored || strings.HasPrefix(stored, "-") || strings.ContainsAny(stored, " \t\r\n\x00;|&$`'\"\\") {
				t.Errorf("the %s entry %q is stored as %q, and then as %q", kind, typed, stored, again)
			}
		}
	})
}
