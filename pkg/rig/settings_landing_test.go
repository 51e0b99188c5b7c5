package rig

import "testing"

func TestGuardedPathsReadAsInGitignore(t *testing.T) {
	for _, c := range []struct {
		pattern, file string
		guarded       bool
	}{
		{"migrations/", "db/Migrations/1.sql", true},
		{"migrations", "migrations.md", false},
		{"*.sql", "a/b/.hidden.SQL", true},
		{"/Makefile", "Makefile", true},
		{"/Makefile", "sub/Makefile", false},
		{"./ci", "ci/run", true},
		{".github/**/*.yml", ".github/workflows/ci.yml", true},
		{".github/workflows", "vendor/.github/workflows/ci.yml", false},
		{"db/*", "db/a/b", true},
		{"**", "anything", true},
	} {
		if got := (ProjectLanding{Approve: []string{c.pattern}}).NeedsApproval(c.file); got != c.guarded {
			t.Errorf("%s against %s: got %v", c.pattern, c.file, got)
		}
	}
}
