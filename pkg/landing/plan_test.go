package landing

import (
	"math/bits"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gitrig/pkg/ticket"
)

// search follows the plan over a queue in which the tickets marked bad fail the gate.
func search(t *rapid.T, bad []bool, lanes int) (returned []int, steps int) {
	queue := make([]int, len(bad))
	for i := range queue {
		queue[i] = i
	}
	found := make([]finding, len(queue)+1)
	found[0] = green
	for len(queue) > 0 {
		next := plan(found, lanes)
		fails := func(position int) bool {
			return slices.ContainsFunc(queue[:position], func(i int) bool { return bad[i] })
		}
		switch next.action {
		case runGates:
			steps++
			if len(next.positions) == 0 || len(next.positions) > lanes {
				t.Fatalf("%d gates in %d lanes", len(next.positions), lanes)
			}
			for _, position := range next.positions {
				switch {
				case found[position] == green || found[position] == red:
					t.Fatalf("position %d is gated though its result is known", position)
				case !fails(position):
					found[position] = green
				case found[position] == suspect:
					found[position] = red
				default:
					found[position] = suspect
				}
			}
		case landUpTo:
			if fails(next.positions[0]) {
				t.Fatalf("a bad ticket lands")
			}
			queue, found = queue[next.positions[0]:], found[next.positions[0]:]
		case returnFirst:
			returned, queue = append(returned, queue[0]), queue[1:]
			found = append([]finding{green}, make([]finding, len(queue))...)
		case pauseForRepair:
			t.Fatalf("a green target is taken for red")
		}
	}
	return returned, steps
}

func TestPlanFindsExactlyTheBadTicketsInLogarithmicSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bad := make([]bool, rapid.IntRange(1, 256).Draw(t, "tickets"))
		want := rapid.SliceOfNDistinct(rapid.IntRange(0, len(bad)-1), 0, 8, rapid.ID).Draw(t, "bad")
		for _, i := range want {
			bad[i] = true
		}
		slices.Sort(want)
		returned, steps := search(t, bad, rapid.IntRange(1, 4).Draw(t, "lanes"))
		if !slices.Equal(returned, want) {
			t.Fatalf("returned %v, want %v", returned, want)
		}
		// Each costs the run that shows it, the halvings and one repeat.
		if most := 1 + len(want)*(bits.Len(uint(len(bad)-1))+2); steps > most {
			t.Fatalf("%d steps, want at most %d", steps, most)
		}
	})
}

func TestBatchShrinksWithFailuresAndGrowsBack(t *testing.T) {
	var recent outcomes
	for _, phase := range []struct {
		marks string
		want  int
	}{{"", 64}, {"x", 33}, {strings.Repeat(".x", 16), 4}, {strings.Repeat("x", 32), 2}, {strings.Repeat(".", 32), 64}} {
		for _, mark := range phase.marks {
			recent = recent.with(string(mark))
		}
		if got := recent.limit(64); got != phase.want {
			t.Errorf("after %q the limit is %d, want %d", phase.marks, got, phase.want)
		}
	}
}

func TestTrailersJoinTheLastParagraphOnlyIfItHoldsTrailers(t *testing.T) {
	const ours = "Gitrig-Ticket: abcdef\nReviewed-by: review-a\n"
	c := &ticket.Ticket{Summary: ticket.Summary{ID: "abcdef", Title: "Title"}, Approval: &ticket.Approval{By: "review-a"}}
	for message, want := range map[string]string{
		"":                                  "Title\n\n",
		"fix: a subject\n":                  "fix: a subject\n\n",
		"Subject\n\nNote this: prose.\n":    "Subject\n\nNote this: prose.\n\n",
		"Subject\n\nSigned-off-by: A <a>\n": "Subject\n\nSigned-off-by: A <a>\n",
		"Subject\n\ngitrig-ticket : other":  "Subject\n\n",
	} {
		if got := withTrailers(message, c); got != want+ours {
			t.Errorf("%q became %q", message, got)
		}
	}
}
