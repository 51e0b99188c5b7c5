package web

import (
	"strings"
	"testing"
)

func FuzzParsePatch(f *testing.F) {
	f.Add("diff --git a/x b/y\nrename to y\n--- a/x\n+++ b/y\n@@ -1 +1 @@\n--- old\n+++ new\n")
	f.Fuzz(func(t *testing.T, patch string) {
		added := 0
		for _, file := range parsePatch(patch) {
			added += file.Added
			if file.Added+file.Removed > len(file.Lines) {
				t.Errorf("%q counts lines that it does not show", patch)
			}
		}
		if added > strings.Count(patch, "\n+") {
			t.Errorf("%q has %d added lines", patch, added)
		}
	})
}
