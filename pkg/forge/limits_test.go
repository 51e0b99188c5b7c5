package forge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
)

func TestAForgeOverItsRateLimitIsLeftAlone(t *testing.T) {
	// The forge's clock is years from ours.
	theirs := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	reset := strconv.FormatInt(theirs.Add(40*time.Minute).Unix(), 10)
	const secondary = "https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api#about-secondary-rate-limits"
	for name, tt := range map[string]struct {
		status  int
		header  map[string]string
		manual  string
		minutes []time.Duration // of quiet after each refusal
	}{
		"seconds":   {403, map[string]string{"Retry-After": "600", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, "", []time.Duration{10, 10}},
		"date":      {429, map[string]string{"Retry-After": theirs.Add(7 * time.Minute).Format(http.TimeFormat)}, "", []time.Duration{7}},
		"spent":     {403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": reset}, "", []time.Duration{40}},
		"secondary": {403, map[string]string{"X-RateLimit-Remaining": "4000", "X-RateLimit-Reset": reset}, secondary, []time.Duration{1, 2, 4, 8, 16, 32, 60, 60}},
		"absurd":    {429, map[string]string{"Retry-After": "2000000000"}, "", []time.Duration{60}},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				asked.Add(1)
				w.Header().Set("Date", theirs.Format(http.TimeFormat))
				for key, value := range tt.header {
					w.Header().Set(key, value)
				}
				http.Error(w, fmt.Sprintf(`{"documentation_url": %q}`, tt.manual), tt.status)
			}))
			defer server.Close()
			shift := filepath.Join(t.TempDir(), "clock")
			t.Setenv(clock.ShiftVariable, shift)
			var limits Limits
			expect := func(at time.Duration, repo, token string, requests int32) {
				t.Helper()
				if err := os.WriteFile(shift, []byte(at.String()), 0o600); err != nil {
					t.Fatal(err)
				}
				c := Client{Repo: Repo{Kind: GitHub, Site: server.URL, Owner: "a", Name: repo}, Token: token, Limits: &limits}
				err := c.Mark(t.Context(), "abc", "gate", Pending, "")
				if got := asked.Swap(0); got != requests || !fault.Is(err, fault.NotYet) {
					t.Fatalf("at %s: %d requests, want %d (%v)", at, got, requests, err)
				}
			}
			var at time.Duration
			expect(at, "first", "one", 1)
			expect(at, "first", "another", 1)
			for _, quiet := range tt.minutes {
				at += quiet * time.Minute
				expect(at-30*time.Second, "second", "one", 0)
				expect(at, "second", "one", 1)
			}
			expect(-time.Hour, "first", "one", 1)
		})
	}
}
