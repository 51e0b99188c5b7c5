package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gitrig/testscripts/harness"
)

// use is one place where a test names an example.
type use struct{ where, action, page, piece string }

func uses(t *testing.T) (found []use) {
	inScript := regexp.MustCompile(`^(?:! )?example (\w+) (\S+) ('(?:[^']|'')*'|\S+)`)
	inGo := regexp.MustCompile(`manual\.(Example)\("([^"]+)", "([^"]+)"\)`)
	tree := os.DirFS(harness.Source())
	err := fs.WalkDir(tree, "testscripts", func(path string, _ fs.DirEntry, err error) error {
		pattern := map[string]*regexp.Regexp{".txtar": inScript, ".go": inGo}[filepath.Ext(path)]
		if err != nil || pattern == nil {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		for i, line := range strings.Split(string(content), "\n") {
			if m := pattern.FindStringSubmatch(line); m != nil {
				piece := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(m[3], "'"), "'"), "''", "'")
				found = append(found, use{fmt.Sprintf("%s:%d", path, i+1), m[1], m[2], piece})
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func pages(t *testing.T) []string {
	paths, _ := filepath.Glob(filepath.Join(harness.Source(), "docs", "*.md"))
	if len(paths) == 0 {
		t.Fatal("docs/ has no pages")
	}
	names := []string{"README"}
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".md"))
	}
	return names
}

// The scripts that need the real tag count too, so that the default tests catch an example that has lost its script.
func TestEveryExampleIsUsed(t *testing.T) {
	type key struct{ page, command string }
	used := map[key]bool{}
	for _, u := range uses(t) {
		block, err := find(u.page, u.piece, u.action == "line")
		if err != nil {
			t.Errorf("%s: %v", u.where, err)
		}
		for _, command := range commands(block) {
			// The help repeats many of the pages' commands.
			used[key{u.page, command.text}], used[key{reference, command.text}] = true, true
		}
	}
	for _, page := range pages(t) {
		found, err := read(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range found {
			unused := slices.DeleteFunc(commands(block), func(c example) bool { return used[key{page, c.text}] })
			if len(unused) > 0 {
				first, _, _ := strings.Cut(unused[0].text, "\n")
				t.Errorf("%s:%d: no test runs this example. In a script under testscripts/manual/testdata, add\n"+
					"\texample run %s '%s'\nand check its effect. `go doc ./testscripts/manual` has the forms for one line, a file and sample output.",
					pathOf(page), unused[0].line, page, strings.ReplaceAll(first, "'", "''"))
			}
		}
	}
}

func TestBlocksAreFoundInEveryForm(t *testing.T) {
	page := "# T\n\n    a \\\n      b   # why\n    c\n\n- item\n\n  ```sh\n  d\n  ```\n\n~~~\ne\n~~~\n\n    x ──▶ y\n"
	found, err := blocks([]byte(page), false)
	want := []example{{line: 3, text: "a \\\nb"}, {line: 5, text: "c"}, {line: 10, text: "d"}, {line: 14, text: "e"}}
	if got := commands(found...); err != nil || !slices.Equal(got, want) {
		t.Errorf("found %+v (%v), want %+v", got, err, want)
	}
}

func TestSamplesMatchOnlyTheirLike(t *testing.T) {
	for sample, want := range map[string]bool{
		"landed  31 in 2.5 s": true, "landed 31 in ...": true, "landed 31": false, "failed 31 in 2 s": false, "landed many in 2 s": false,
	} {
		if shows("first\nlanded 4 in 10 s\n", sample) != want {
			t.Errorf("%q: want %v", sample, want)
		}
	}
}
