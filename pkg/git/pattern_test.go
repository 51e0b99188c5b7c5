package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A pattern matches its own path, and not the same name in another directory.
func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"node_modules", "a b ", "[x]*?", `back\slash`, "#hash", "!bang", "new\nline", "return\r", "dir/**"} {
		f.Add(seed)
	}
	repo := Repo{Dir: f.TempDir(), Env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}}
	if err := repo.Do(f.Context(), "init", "--quiet"); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, path string) {
		if !fs.ValidPath(path) || path == "." || strings.Contains(path, "\x00") {
			return
		}
		if err := os.WriteFile(filepath.Join(repo.Dir, ".gitignore"), []byte(Pattern(path)+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		own, other := "./"+path+"\x00", "./"+path+"-other/"+path+"\x00"
		if ignored, err := repo.Output(t.Context(), strings.NewReader(own+other), "check-ignore", "--no-index", "-z", "--stdin"); ignored != own {
			t.Errorf("%q ignores %q (%v)", Pattern(path), ignored, err)
		}
	})
}
