package foreman_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/gauges"
	"gitrig/pkg/home"
	"gitrig/pkg/provider"
	"gitrig/pkg/rig"
	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	harness.Run(t, harness.Verbs{"plant": plant, "limits": limits, "passes": passes, "stay-awake": stayAwake}, scripts, webhook)
}

// scripts gives each test a builder and a reviewer that do their job at once, and log each message that they get.
func scripts(env *testscript.Env) error {
	const listen = `set -e; { echo "$GITRIG_SEAT ${GITRIG_TICKET:-mail}"; cat; echo; } >>"$HOME/heard"; [ -n "$GITRIG_TICKET" ] || exit 0` + "\n"
	env.Setenv("TZ", filepath.Join(env.WorkDir, "zone"))
	for name, content := range map[string]string{
		"zone":       noonZone(),
		"home/heard": "",
		"build.sh":   listen + `echo $$ >>$GITRIG_TICKET; git add -A; git commit -qm work; gitrig ticket submit $GITRIG_TICKET`,
		"review.sh":  listen + `gitrig ticket approve $GITRIG_TICKET`,
		"reject.sh":  listen + `gitrig ticket reject $GITRIG_TICKET "not $$"`,
		"listen.sh":  listen,
		// later.sh runs a command of gitrig's after moving the clock on a little.
		"later.sh": `s=$(cat "$GITRIG_CLOCK_FILE" 2>/dev/null); echo $((${s%s} + 30))s >clock; mv clock "$GITRIG_CLOCK_FILE"; gitrig up >/dev/null; gitrig "$@"`,
	} {
		if err := files.Write(filepath.Join(env.WorkDir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// noonZone returns the file of a time zone in which it is about noon, so that no test's day ends under it, even on a
// machine that has no zone files. See tzfile(5): it has one kind of local time, with a name of 4 bytes.
func noonZone() string {
	header := "TZif" + strings.Repeat("\x00", 32) + "\x00\x00\x00\x01\x00\x00\x00\x04"
	offset := (12 - time.Now().UTC().Hour()) * 3600
	return string(binary.BigEndian.AppendUint32([]byte(header), uint32(offset))) + "\x00\x00LMT\x00"
}

// webhook serves $WEBHOOK. It fails while the file "outage" exists, and otherwise adds the title and body to "posted".
func webhook(env *testscript.Env) error {
	var mu sync.Mutex
	var posted []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if files.Exists(filepath.Join(env.WorkDir, "outage")) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		body, _ := io.ReadAll(r.Body)
		posted = fmt.Appendf(posted, "%s %s | %s\n", r.Method, r.Header.Get("Title"), body)
		_ = files.Write(filepath.Join(env.WorkDir, "posted"), posted, 0o644)
	}))
	env.Defer(server.Close)
	env.Setenv("WEBHOOK", server.URL+"/secret-topic")
	return nil
}

func rigOf(ts *testscript.TestScript) home.Rig {
	return home.Rig{Name: "rig", Dir: filepath.Join(ts.Getenv("GITRIG_HOME"), "rig")}
}

func now(ts *testscript.TestScript) time.Time {
	saved, _ := os.ReadFile(ts.Getenv("GITRIG_CLOCK_FILE"))
	shift, _ := time.ParseDuration(string(saved))
	zone, err := time.LoadLocationFromTZData("noon", []byte(ts.ReadFile(ts.Getenv("TZ"))))
	ts.Check(err)
	return time.Now().Add(shift).In(zone)
}

// plant books a report from a seat of a rig that is down, as if its agent had made it:
//
//	plant SEAT reading MINUTES PERCENT RESETS-IN
//	plant SEAT spent|throttled|no-credit RESETS-IN
//	plant SEAT tokens TOTAL TICKET
//	plant SEAT billing MODE
func plant(ts *testscript.TestScript, _ bool, args []string) {
	h, at := rigOf(ts), now(ts)
	live, err := rig.Load(h.Live())
	ts.Check(err)
	row, err := live.Seat(args[0])
	ts.Check(err)
	number := func(i int) int {
		n, err := strconv.Atoi(args[i])
		ts.Check(err)
		return n
	}
	resets := func() time.Time {
		d, err := time.ParseDuration(args[len(args)-1])
		ts.Check(err)
		return at.Add(d)
	}
	books, status := gauges.Books(h), provider.Status{State: provider.Idle}
	switch args[1] {
	case "reading":
		status.Gauges.Windows = []provider.Window{{Minutes: number(2), UsedPercent: float64(number(3)), Resets: resets(), ReadAt: at}}
	case "billing":
		status.Gauges.Billing = args[2]
	case "tokens":
		status.Gauges.Tokens, books.Meter(row.Name).Ticket = int64(number(2)), args[3]
	default:
		status.State, status.Limit = provider.Limited, &provider.Limit{Kind: provider.LimitKind(args[1]), At: at, Resets: resets()}
	}
	books.Observe(row, status, at)
	*books.Meter(row.Name) = foreman.Meter{}
	ts.Check(files.WriteJSON(gauges.BooksFile(h), books))
}

// limits installs its arguments as the rig's limits, and any lines of YAML that follow.
func limits(ts *testscript.TestScript, _ bool, args []string) {
	settings, _, _ := strings.Cut(ts.ReadFile("rig/gitrig.yaml"), "\nlimits:")
	settings += "\nlimits: {" + args[0] + "}\n" + strings.Join(args[1:], "\n") + "\n"
	ts.Check(files.Write(ts.MkAbs("rig/gitrig.yaml"), []byte(settings), 0o644))
	ts.Check(ts.Exec("sh", "-ec", "cd rig; git add -A; git commit -qm limits; gitrig install"))
}

// passes returns once the tick has acted on all that came before, so that a script can check that nothing happened.
func passes(ts *testscript.TestScript, _ bool, _ []string) {
	for range 3 {
		ts.Check(ts.Exec("gitrig", "up"))
	}
}

// stayAwake is `stay-awake MOST FILE`. It moves the clock on until the file has something in it, in steps that are too
// short for the tick to take one for a sleep.
func stayAwake(ts *testscript.TestScript, _ bool, args []string) {
	const step = 45 * time.Second
	long, err := time.ParseDuration(args[0])
	ts.Check(err)
	for end := time.Until(now(ts)) + long; time.Until(now(ts)) < end && ts.ReadFile(args[1]) == ""; {
		ts.Check(files.Write(ts.Getenv("GITRIG_CLOCK_FILE"), []byte((time.Until(now(ts)) + step).String()), 0o644))
		ts.Check(ts.Exec("gitrig", "up"))
	}
}
