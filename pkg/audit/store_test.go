package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// formatOne is a rig whose METRICS was written in format 1. The file is never made again: each later gitrig must read it.
func formatOne(t *testing.T) home.Rig {
	h := home.Rig{Dir: filepath.Join(t.TempDir(), "a?b #c%")}
	if err := files.Write(filepath.Join(h.Metrics(), File), must(os.ReadFile("testdata/format-1.db")), 0o600); err != nil {
		t.Fatal(err)
	}
	return h
}

// figures has a line for each series.
func figures(report Report) string {
	lines := fmt.Sprintln("pass", report.Pass, "watched", report.Watched)
	for _, number := range report.Numbers {
		for _, s := range number.Series {
			lines += fmt.Sprintf("%s %q: %s, p90 %q, of %d, partial %t\n", number.Name, s.Label, exact(s.Value), exact(s.P90), s.Count, number.Partial)
		}
	}
	return lines
}

// requireFormatOneNumbers checks, at every grain, the figures that the fixture was made from.
func requireFormatOneNumbers(t *testing.T, s *Store) {
	t.Helper()
	defer s.Close()
	for _, over := range Ranges {
		got := figures(must(s.Report(t.Context(), over, noon)))
		for want := range strings.Lines(string(must(os.ReadFile("testdata/format-1.txt")))) {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %s%s", over.Name, want, got)
			}
		}
	}
}

var noon = time.Date(2030, 1, 9, 12, 0, 0, 0, time.UTC)

func TestFormatOneOpens(t *testing.T) {
	requireFormatOneNumbers(t, must(Open(t.Context(), formatOne(t))))
}

func TestNoKeyOfFormatOneIsLost(t *testing.T) {
	s := must(Open(t.Context(), formatOne(t)))
	defer s.Close()
	read := s.begin(t.Context())
	var stored string
	same := func(decoded any) {
		if again := read.encode(decoded); !strings.HasPrefix(again, strings.TrimSuffix(stored, "}")) {
			t.Errorf("%s is read as %s", stored, again)
		}
	}
	read.one("SELECT state FROM progress", nil, &stored)
	same(read.progress())
	var id string
	read.each("SELECT id, way FROM tickets", nil, []any{&id, &stored}, func() { same(read.storedWay(id)) })
	if err := read.end(); err != nil || id == "" {
		t.Fatal("no ticket was read:", err)
	}
}

const codexTurn = `{"type":"event_msg","payload":{"type":"task_started","turn_id":"t"}}` + "\n"

func codexCounts(at time.Time, total, last int) string {
	return fmt.Sprintf(`{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"total_tokens":%d},`+
		`"last_token_usage":{"output_tokens":%d}}}}`+"\n", at.Format(time.RFC3339), total, last)
}

// The tables that no report shows tell the next pass what is counted already, and for whom to count the rest.
func TestAPassGoesOnFromFormatOne(t *testing.T) {
	f := fixtureIn(t, formatOne(t))
	before, after := noon.Add(-5*time.Minute), noon.Add(time.Minute)
	f.write("one", response("z", before, 900)) // as long as what was read
	f.write("copy", response("a", before, 700))
	rollout := codexTurn + codexCounts(before, 50, 50) + codexCounts(after, 50, 99) + codexCounts(after, 1050, 1000)
	f.check(files.Write(filepath.Join(f.home.AgentDir("build-x"), "codex/sessions/2030/01/09/rollout.jsonl"), []byte(rollout), 0o600))
	for _, total := range []int64{3, 20_003} {
		f.check(Usage{Time: noon.Add(-4 * time.Minute), Seat: "build-m", Provider: rig.Managed, Launch: noon.Add(-time.Hour), Total: total}.Append(f.home))
	}
	f.check(files.Write(filepath.Join(seat.ShiftsDir(f.home), "2030-01-10.jsonl"), []byte(`{"time":"2030-01-09T12:06:00Z","seat":"build-x"}`+"\n"), 0o600))
	later := noon.Add(2 * Interval)
	f.passGives(later, TokensBySeat, 753+21_000)
	if got := exact(must(f.TicketTokens(t.Context(), "rxhsdq"))["build-x"]); got != "1050" {
		t.Errorf("the ticket that was still held has %s tokens", got)
	}
	if got := Format(must(f.Report(t.Context(), Ranges[0], later)).Number(SeatHours).Only("working").Value, Hours); got != "12 min" {
		t.Errorf("the seat that was working worked for %s", got)
	}
}

func schemaOf(s *Store, t *testing.T) (statements []string) {
	defer s.Close()
	var statement string
	read := s.begin(t.Context())
	read.each("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name", nil, []any{&statement}, func() { statements = append(statements, statement) })
	return must(statements, read.end())
}

func TestAMigratedStoreIsLikeANewOne(t *testing.T) {
	migrated, fresh := schemaOf(must(Open(t.Context(), formatOne(t))), t), schemaOf(must(Open(t.Context(), home.Rig{Dir: t.TempDir()})), t)
	if !slices.Equal(migrated, fresh) {
		t.Errorf("a released step was edited; add a step instead:\n%s\n\n%s", migrated, fresh)
	}
}

func TestMigration(t *testing.T) {
	h, next := formatOne(t), append(migrations(), "CREATE TABLE later (x INTEGER)")

	// A step that fails takes the earlier ones back with it.
	if _, err := open(t.Context(), h, append(slices.Clone(next), "DELETE FROM samples; DROP TABLE missing")); err == nil || !strings.Contains(err.Error(), "the step to format") {
		t.Fatalf("a failing step gave %v", err)
	}
	requireFormatOneNumbers(t, must(Open(t.Context(), h)))

	// Of those that open it at once, one takes the step.
	var opening sync.WaitGroup
	for range 4 {
		opening.Go(func() { requireFormatOneNumbers(t, must(open(t.Context(), h, next))) })
	}
	opening.Wait()
	if _, err := Open(t.Context(), h); !fault.Is(err, fault.Refused) {
		t.Fatalf("an older gitrig opened a newer store: %v", err)
	}
}
