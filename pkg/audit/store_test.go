package audit

import (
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

// requireFormatOneNumbers checks the figures that the fixture was made from.
func requireFormatOneNumbers(t *testing.T, s *Store) {
	t.Helper()
	defer s.Close()
	for _, over := range Ranges {
		report := must(s.Report(t.Context(), over, noon))
		got := []float64{
			*report.Number(TicketsLanded).Value, *report.Number(LeadTime).Value, *report.Number(LeadTime).Series[0].P90,
			*report.Number(TokensBySeat).Value, *report.Number(TokensPerTicket).Value, *report.Number(QueueDepth).Value,
		}
		if want := []float64{2, 900, 1200, 700, 700, 1}; !slices.Equal(got, want) || !report.Pass.Equal(noon) {
			t.Errorf("%s: %v as of %s, want %v", over.Name, got, report.Pass, want)
		}
	}
}

var noon = time.Date(2030, 1, 9, 12, 0, 0, 0, time.UTC)

func TestFormatOneOpens(t *testing.T) {
	requireFormatOneNumbers(t, must(Open(t.Context(), formatOne(t))))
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
