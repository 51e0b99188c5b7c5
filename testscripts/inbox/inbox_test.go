// Package inbox tests questions, the inbox's lists and its terminal UI through the binary.
package inbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/ticket"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/terminal"
)

func TestScripts(t *testing.T) {
	verbs := terminal.Verbs()
	maps.Copy(verbs, harness.Verbs{"rig": makeRig, "file": file, "asked": asked, "lists": lists, "raise": raise, "park": park, "wait-for": waitFor, "serve": serve})
	harness.Run(t, verbs)
}

// Each seat writes what it is told to a file of its name.
const seats = `{"seats": [
	{"name": "plan-orchestrator", "type": "planner", "tier": "heavy", "provider": "command", "command": ["sh", "-c", "cat >>$WORK/$GITRIG_SEAT.mail"]},
	{"name": "build-a", "type": "builder", "tier": "standard", "provider": "command", "command": ["sh", "-c", "cat >>$WORK/$GITRIG_SEAT.mail"]},
	{"name": "review-a", "type": "reviewer", "tier": "standard", "provider": "command", "command": ["sh", "-c", "cat >>$WORK/$GITRIG_SEAT.mail"]}
]}`

// rig makes the rig "shop" in a directory of that name, and writes a table for it to seats.json unless the script has one.
func makeRig(ts *testscript.TestScript, _ bool, _ []string) {
	if path := ts.MkAbs("seats.json"); !files.Exists(path) {
		ts.Check(files.Write(path, []byte(seats), 0o644))
	}
	gitrig(ts, "init", "shop", "--repo", "app.git", "--gate", "echo the gate is green")
}

func gitrig(ts *testscript.TestScript, args ...string) string {
	ts.Check(ts.Exec("gitrig", args...))
	return strings.TrimSpace(ts.ReadFile("stdout"))
}

// file VARIABLE TITLE [FLAG...] files a ticket.
func file(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], gitrig(ts, append([]string{"ticket", "new"}, args[1:]...)...))
}

// asked ID TEXT [FLAG...] has build-a claim a ticket and ask about it, and review-a pass the question.
func asked(ts *testscript.TestScript, _ bool, args []string) {
	gitrig(ts, "ticket", "claim", args[0], "--as", "build-a")
	gitrig(ts, append([]string{"question", "ask", args[0], "--as", "build-a", "--evidence", "I looked.", "--text"}, args[1:]...)...)
	gitrig(ts, "question", "review", args[0], "--pass", "--as", "review-a")
}

// lists NAME [ID...] requires exactly these rows in one list of `inbox --json`. A row with no ticket is "-".
func lists(ts *testscript.TestScript, _ bool, args []string) {
	var inbox map[string][]struct{ Ticket string }
	ts.Check(json.Unmarshal([]byte(gitrig(ts, "inbox", "--json")), &inbox))
	rows := inbox[args[0]]
	if rows == nil {
		ts.Fatalf("%s is not an array", args[0])
	}
	got := []string{args[0]}
	for _, row := range rows {
		got = append(got, cmp.Or(row.Ticket, "-"))
	}
	if !slices.Equal(got, args) {
		ts.Fatalf("got %q, want %q", got, args)
	}
}

// plant makes a change that other parts of the rig would take long to bring about.
func plant(ts *testscript.TestScript, change func(*ledger.Change) error) {
	l, err := ledger.Open(home.Rig{Name: "shop", Dir: ts.MkAbs("rigs/shop")}, nil)
	ts.Check(err)
	ts.Check(l.Update(ledger.System, change))
}

// raise KIND SEAT TEXT COMMAND raises a notice.
func raise(ts *testscript.TestScript, _ bool, args []string) {
	plant(ts, func(c *ledger.Change) error {
		c.Raise(notice.Notice{Cause: notice.Cause{Kind: notice.Kind(args[0]), Subject: args[1]}, Seat: args[1], Text: args[2], Command: args[3]})
		return nil
	})
}

// park ID KIND REASON parks a ticket.
func park(ts *testscript.TestScript, _ bool, args []string) {
	plant(ts, func(c *ledger.Change) error {
		t, err := c.Ticket(args[0])
		if err != nil {
			return err
		}
		return c.Park(t, ticket.ParkingKind(args[1]), args[2])
	})
}

// wait-for ID OTHER links two tickets unchecked, as a commit made by hand could.
func waitFor(ts *testscript.TestScript, _ bool, args []string) {
	plant(ts, func(c *ledger.Change) error {
		t, err := c.Ticket(args[0])
		if err == nil {
			t.Waiting = append(t.Waiting, args[1])
			c.Touch(t)
		}
		return err
	})
}
