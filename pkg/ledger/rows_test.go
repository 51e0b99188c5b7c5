package ledger

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/ticket"
)

func TestRowsAreCutRightWhateverTheTitle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{`,"waiting":[`, `{"id":"`, `,"entered":"`, `"`, `\`, `]`, "x"})
		want := ticket.Summary{
			ID: "abc123", Title: strings.Join(rapid.SliceOf(pieces).Draw(t, "title"), ""),
			Waiting: rapid.SliceOf(rapid.StringMatching(`[a-z0-9]{6}`)).Draw(t, "waiting"), Entered: time.Unix(0, rapid.Int64Min(0).Draw(t, "entered")),
		}
		data, _ := json.Marshal(want)
		var waiting []string
		for id := range Row(data).Waiting() {
			waiting = append(waiting, string(id))
		}
		if row := Row(data); string(row.ID()) != want.ID || !slices.Equal(waiting, want.Waiting) || !row.entered().Equal(want.Entered) {
			t.Fatalf("%s gave %s, %s and %s", row, row.ID(), waiting, row.entered())
		}
	})
}
