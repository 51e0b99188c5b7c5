package forge

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/fault"
)

// Limits remembers which tokens are over a forge's rate limit, so that the clients that share it keep quiet until that
// lifts. GitHub may ban one that goes on asking. The zero value is ready, and nil remembers nothing.
type Limits struct {
	mu      sync.Mutex
	reached map[account]limit
}

type account struct{ site, token string }

// limit is a time without requests.
type limit struct {
	since  time.Time
	length time.Duration
	// said is the forge's refusal.
	said string
}

// GitHub asks for a minute where it names no time, and for more each time that was not enough. Its windows are an hour.
const (
	shortestQuiet = time.Minute
	longestQuiet  = time.Hour
)

func (l limit) until() time.Time { return clock.Past(l.since).Add(l.length) }

func (l limit) err() error {
	return fault.NotYet.Errorf("%s: its rate limit is reached, so try again after %s", l.said, l.until().Local().Format(time.TimeOnly))
}

// check returns the refusal that still holds for an account.
func (ls *Limits) check(a account) error {
	if ls == nil {
		return nil
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.reached[a]; clock.Now().Before(l.until()) {
		return l.err()
	}
	return nil
}

// reach records a refusal for a rate limit, and returns it as an error.
func (ls *Limits) reach(a account, header http.Header, said string) error {
	if ls == nil {
		ls = &Limits{}
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	wait := namedWait(header)
	if last := ls.reached[a]; wait <= 0 {
		// Reads go on passing under a limit on writes, so only time shows that the last limit is over.
		if wait = shortestQuiet; clock.Now().Sub(last.until()) < 5*time.Minute {
			wait = max(wait, 2*last.length)
		}
	}
	if ls.reached == nil {
		ls.reached = map[account]limit{}
	}
	ls.reached[a] = limit{clock.Now(), min(wait, longestQuiet), said}
	return ls.reached[a].err()
}

// isRateLimit tells a rate limit from a lack of permission. GitHub answers both with 403, and for a secondary limit
// may give no sign but the link to its manual.
func isRateLimit(response *http.Response, manual string) bool {
	return response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || spent(response.Header) || strings.HasSuffix(manual, "rate-limits"))
}

func spent(header http.Header) bool { return header.Get("X-RateLimit-Remaining") == "0" }

// namedWait is how long the forge says to wait, or at most 0. It is reckoned by the forge's own clock.
func namedWait(header http.Header) time.Duration {
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(header.Get("Retry-After"))
	if reset, _ := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err != nil && spent(header) {
		until = time.Unix(reset, 0)
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return 0
	}
	return until.Sub(now)
}
