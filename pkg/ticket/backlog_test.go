package ticket

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/fault"
)

func TestFilingOrderPutsPrerequisitesFirstOrNamesACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 8).Draw(t, "items")
		acyclic := rapid.Bool().Draw(t, "acyclic")
		var lines []string
		for i := range n {
			var after []string
			for _, j := range rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 2).Draw(t, "after") {
				if !acyclic || j < i {
					after = append(after, fmt.Sprint(j))
				}
			}
			lines = append(lines, fmt.Sprintf(`{"id": %d, "title": "t", "after": [%s]}`, i, strings.Join(after, ",")))
		}
		b, err := ReadBacklog("f", []byte(strings.Join(rapid.Permutation(lines).Draw(t, "lines"), "\r\n\r\n")), time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		order, err := b.FilingOrder()
		if err != nil {
			if acyclic || !strings.Contains(err.Error(), "a cycle") {
				t.Fatal(err)
			}
			return
		}
		var filed []string
		for _, i := range order {
			for _, name := range b.Items[i].After {
				if !slices.Contains(filed, name) {
					t.Fatalf("%s is filed before %s", b.Items[i].Name, name)
				}
			}
			filed = append(filed, b.Items[i].Name)
		}
		if len(filed) != n {
			t.Fatalf("filed %v of %d", filed, n)
		}
	})
}

func FuzzReadBacklog(f *testing.F) {
	f.Add(`{"title": "a", "priority": "P1", "after": [1]}` + "\n" + `{"id": 1, "title": "b"}`)
	f.Add(`{"id":"a","title":"a","status":"open","dependencies":[{"depends_on_id":"a","type":"parent-child"}]}`)
	f.Add("\xff\xfe{\x00}\x00")
	f.Fuzz(func(t *testing.T, saved string) {
		b, err := ReadBacklog("f", []byte(saved), time.Time{})
		if err == nil {
			_, err = b.FilingOrder()
		}
		if err != nil && (!fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "f: line ")) {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
