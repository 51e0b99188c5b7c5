package tmux

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"gitrig/pkg/host"
)

// Go reads octal escapes as tmux does, so it can stand in for tmux's parser.
func FuzzQuote(f *testing.F) {
	f.Add("a \"b\" $HOME ~ #{pane_id} \\; é\n")
	f.Fuzz(func(t *testing.T, word string) {
		quoted := strings.TrimPrefix(quote(word), " ")
		if back, err := strconv.Unquote(quoted); err != nil || back != word || strings.ContainsAny(quoted, "$#~\n") {
			t.Errorf("%q is written as %s", word, quoted)
		}
	})
}

func FuzzParsePane(f *testing.F) {
	f.Add(uint16(3), uint8(0), "build-a")
	f.Add(uint16(0), uint8(137), "%1 2 1 0  0 a name")
	f.Fuzz(func(t *testing.T, id uint16, status uint8, name string) {
		if pane, _, err := parsePane(name); err == nil && checkID(pane.ID) != nil {
			t.Errorf("%q gives a pane that is no id: %+v", name, pane)
		}
		want := host.Pane{ID: fmt.Sprint("%", id), Name: name, PID: 42, Dead: true, ExitCode: int(status)}
		if got, unreaped, err := parsePane(fmt.Sprintf("%s 42 1 %d  0 %s\n", want.ID, status, name)); got != want || unreaped || err != nil {
			t.Errorf("%+v is read as %+v (%v)", want, got, err)
		}
	})
}
