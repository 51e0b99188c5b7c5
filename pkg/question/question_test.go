package question

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/rig"
)

func drafts() *rapid.Generator[Draft] {
	word := rapid.SampledFrom([]string{"", "a", "b", "ab", "1:a"})
	return rapid.Custom(func(t *rapid.T) Draft {
		d := Draft{Text: word.Draw(t, "text"), Evidence: word.Draw(t, "evidence"), Recommend: word.Draw(t, "recommend"), Command: word.Draw(t, "command")}
		d.Options = append(d.Options, rapid.SliceOfN(word, 0, 2).Draw(t, "options")...)
		return d
	})
}

func TestReceiptHoldsOnlyForTheSameDraft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reviewed := drafts().Draw(t, "reviewed")
		q := Question{Draft: reviewed, Asker: "build-a"}
		if err := q.Judge("review-a", "", "", time.Time{}); err != nil {
			t.Fatal(err)
		}
		// Text that moves from one field to the next is a change too.
		moved := reviewed
		moved.Text, moved.Evidence = reviewed.Text+reviewed.Evidence, ""
		q.Draft = rapid.SampledFrom([]Draft{reviewed, moved, drafts().Draw(t, "other")}).Draw(t, "now")
		if holds := q.Stage() == NeedsAnswer; holds != reflect.DeepEqual(q.Draft, reviewed) {
			t.Fatalf("receipt holds: %t", holds)
		}
	})
}

func TestRevealLosesNothingAndHidesNothing(t *testing.T) {
	spelled := regexp.MustCompile(`‹U\+([0-9A-F]+)›`)
	const invisible = "\x1b\r\x7f\u009b\u00a0\u00ad\u200b\u200d\u202e\u2066\u2800\u3164\ufe0f\ufeff\u0301\U000e0041"
	rapid.Check(t, func(t *rapid.T) {
		command := rapid.StringOf(rapid.RuneFrom([]rune(invisible+"ab 日\t\n↵→·‹›U+1"))).Draw(t, "command")
		shown := Reveal(command)
		if strings.ContainsAny(shown, invisible+"\t") || strings.HasSuffix(shown, " ") {
			t.Fatalf("%q hides something", shown)
		}
		read := spelled.ReplaceAllStringFunc(strings.NewReplacer("↵\n", "\n", "→", "\t", "·", " ").Replace(shown), func(s string) string {
			code, _ := strconv.ParseInt(spelled.FindStringSubmatch(s)[1], 16, 32)
			return string(rune(code))
		})
		if read != command {
			t.Fatalf("%q reads back as %q", shown, read)
		}
	})
}

func TestSeatsAreAskedInTurn(t *testing.T) {
	seats := []rig.Seat{
		{Name: "build-a", Type: rig.Builder}, {Name: "review-a", Type: rig.Reviewer}, {Name: "review-b", Type: rig.Reviewer},
		{Name: "plan-helm", Type: rig.Planner}, {Name: "plan-orchestrator", Type: rig.Planner},
	}
	for _, test := range []struct{ asker, failure, want string }{
		{"build-a", "", "plan-orchestrator plan-helm review-a"},
		{"plan-orchestrator", "", "plan-helm review-a review-b"},
		{"build-a", "no evidence", "plan-orchestrator build-a plan-helm"},
	} {
		now := time.Unix(0, 0)
		q := Question{Asker: test.asker, Asked: now}
		if test.failure != "" {
			if err := q.Judge("review-a", "", test.failure, now); err != nil {
				t.Fatal(err)
			}
		}
		var asked []string
		for minute := range 600 {
			at := now.Add(time.Duration(minute) * time.Minute)
			if seat, due := q.Next(seats, "plan-orchestrator", at); due {
				if want := time.Duration(len(asked)) * Turn; at.Sub(now) != want {
					t.Errorf("%s was asked after %s, want %s", seat, at.Sub(now), want)
				}
				asked, q.Given = append(asked, seat), append(q.Given, Assignment{Seat: seat, At: at})
			}
		}
		if got := strings.Join(asked, " "); got != test.want {
			t.Errorf("%+v: asked %s", test, got)
		}
	}
}
