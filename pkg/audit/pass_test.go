package audit

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/journal"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/store"
	"gitrig/pkg/ticket"
)

type fixture struct {
	*testing.T
	*Store
	state *ledger.Ledger
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func newFixture(t *testing.T) fixture { return fixtureIn(t, home.Rig{Dir: t.TempDir()}) }

func fixtureIn(t *testing.T, h home.Rig) fixture {
	f := fixture{T: t, Store: must(Open(t.Context(), h))}
	t.Cleanup(func() { _ = f.Close() })
	f.check(files.Write(filepath.Join(h.Live(), rig.SeatsFile), []byte(`{"seats": []}`), 0o600))
	f.check(files.Write(filepath.Join(h.Live(), rig.SettingsFile), []byte("projects:\n"), 0o600))
	return f.withNewState()
}

func (f fixture) withNewState() fixture {
	f.check(os.RemoveAll(f.home.State()))
	f.check(store.Create(f.home.State(), nil))
	f.state = must(ledger.Open(f.home, nil))
	return f
}

// land has build-a hold a new ticket from one time until it lands at another.
func (f fixture) land(from, to time.Time) (id string) {
	f.check(f.state.Update(ledger.System, func(c *ledger.Change) error {
		c.Now = from
		t, _, err := c.File(ticket.Draft{Title: "Work"})
		f.check(err)
		f.check(t.Take(ticket.Actor{Name: "build-a"}))
		c.Save(t, journal.TicketAssigned, "")
		c.Now, id = to, t.ID
		t.Land("c0ffee")
		c.Save(t, journal.TicketLanded, "")
		return nil
	}))
	return id
}

func response(id string, at time.Time, tokens int) string {
	return fmt.Sprintf(`{"timestamp":%q,"message":{"id":%q,"usage":{"output_tokens":%d}}}`+"\n", at.Format(time.RFC3339), id, tokens)
}

func (f fixture) transcript(name string) string {
	return filepath.Join(f.home.AgentDir("build-a"), "claude", "projects", "p", name+".jsonl")
}

func (f fixture) write(name string, lines ...string) {
	f.check(files.Write(f.transcript(name), []byte(strings.Join(lines, "")), 0o600))
}

func (f fixture) passGives(at time.Time, name string, want float64) {
	f.Helper()
	must(f.Pass(f.Context(), f.state, func() time.Time { return at }))
	if got := must(f.Report(f.Context(), Ranges[len(Ranges)-1], at)).Number(name).Value; got == nil || *got != want {
		f.Fatalf("%s is %s, want %v", name, exact(got), want)
	}
}

func TestTranscriptsAsSeatsLeaveThem(t *testing.T) {
	f, before := newFixture(t), noon.Add(-time.Hour)
	first, second := response("a", before, 100), response("b", before, 20)
	f.write("one", first, "not JSON, but with \"usage\"\n", response("minus", before, -5), second[:30])
	f.passGives(noon, TokensBySeat, 100)

	f.write("one", first, "not JSON, but with \"usage\"\n", response("minus", before, -5), second, strings.Repeat("x", maxLine+9)+"\n", response("c", before, 3))
	f.passGives(noon, TokensBySeat, 123)

	// Written anew and shorter, and copied into another session.
	f.write("one", second, response("d", before, 4000))
	f.write("two", first, second)
	f.passGives(noon, TokensBySeat, 4123)

	// What is not a plain file of the seat's own is not read.
	outside := filepath.Join(t.TempDir(), "outside.jsonl")
	f.check(os.WriteFile(outside, []byte(response("e", before, 7)), 0o600))
	f.check(os.Symlink(outside, f.transcript("link")))
	f.check(syscall.Mkfifo(f.transcript("pipe"), 0o600))
	f.passGives(noon, TokensBySeat, 4123)

	// One from after the pass began waits for the next, and one from a wrong clock holds up nothing.
	f.write("three", response("f", noon.Add(400*day), 9), response("g", noon.Add(time.Second), 50_000))
	f.passGives(noon, TokensBySeat, 4123)
	f.passGives(noon.Add(Interval), TokensBySeat, 54_123)

	// Once its id is forgotten, a copy still does not count again.
	f.passGives(noon.Add(100*day), TokensBySeat, 54_123)
	f.write("four", first)
	f.passGives(noon.Add(101*day), TokensBySeat, 54_123)
}

func TestAResponseCountsOnceAtItsLargestInAnyFile(t *testing.T) {
	f, before := newFixture(t), noon.Add(-time.Hour)
	f.write("one", response("a", before, 1), response("b", before, 20), response("b", before, 2))
	f.write("one/subagents/deep/agent", response("b", before, 10), response("c", before, 300))
	f.passGives(noon, TokensBySeat, 321)
	f.write("one/subagents/other", response("a", before, 4000), response("c", before, 30))
	f.passGives(noon, TokensBySeat, 4320)
}

func TestRunningTotalsCountOnce(t *testing.T) {
	f, start := newFixture(t), noon.Add(-2*time.Hour)
	id := f.land(start, start.Add(time.Minute))
	report := func(after time.Duration, launch time.Time, total int64) {
		f.check(Usage{Time: start.Add(after), Seat: "build-a", Provider: rig.Managed, Launch: launch, Total: total}.Append(f.home))
	}
	report(time.Second, start, 5)
	report(2*time.Second, start, 5) // to a tick that has started again
	f.passGives(start.Add(time.Minute), TokensByProvider, 5)
	report(2*time.Minute, start, 20)
	report(time.Hour, start, 3) // from an agent that has started again
	report(time.Hour, start.Add(time.Hour), 400)
	report(2*time.Hour+time.Second, start.Add(time.Hour), 5400)
	f.passGives(noon, TokensByProvider, 423)
	f.passGives(noon.Add(Interval), TokensByProvider, 5423)
	if got := exact(must(f.TicketTokens(t.Context(), id))["build-a"]); got != "20" {
		t.Errorf("the ticket has %s tokens", got)
	}
}

func TestALongSessionIsFollowedInItsOldDirectory(t *testing.T) {
	f, before := newFixture(t), noon.Add(-time.Hour)
	age := func(days time.Duration, paths ...string) {
		for _, path := range paths {
			f.check(os.Chtimes(path, time.Time{}, time.Now().Add(-days*day)))
		}
	}
	session := f.transcript("old/session")
	f.write("old/session", response("a", before, 1))
	age(30, session, filepath.Dir(session))
	f.passGives(noon, TokensBySeat, 1)

	// The rig was down for a month, and goes on with that session.
	f.check(os.WriteFile(session, []byte(response("a", before, 1)+response("b", before, 20)), 0o600))
	f.write("future", response("c", before, 300))
	age(-400, f.transcript("future"))
	f.passGives(noon, TokensBySeat, 321)
	f.write("next", response("d", before, 4000))
	f.passGives(noon, TokensBySeat, 4321)
}

func TestTokensGoToTheTicketThatWasHeld(t *testing.T) {
	f, start := newFixture(t), noon.Add(-2*time.Hour)
	id := f.land(start, start.Add(time.Minute))
	lines := []string{response("before", start.Add(-time.Second), 1), response("during", start.Add(time.Second), 20)}
	f.write("one", lines...)
	f.passGives(start.Add(time.Minute), TokensPerTicket, 20)
	f.write("one", append(lines, response("last words", start.Add(2*time.Minute), 300), response("a chat", start.Add(time.Hour), 4000))...)
	f.passGives(noon, TokensPerTicket, 320)
	if got := exact(must(f.TicketTokens(t.Context(), id))["build-a"]); got != "320" {
		t.Errorf("the ticket's tokens are %v", got)
	}
}

// A ticket that comes back to a busy builder waits until the builder is told of it.
func TestTokensGoToTheTicketThatIsWorkedOn(t *testing.T) {
	f, start, builder := newFixture(t), noon.Add(-2*time.Hour), ticket.Actor{Name: "build-a"}
	var first, second *ticket.Ticket
	var lines []string
	f.check(f.state.Update(ledger.System, func(c *ledger.Change) error {
		c.Now = start
		step := func(t *ticket.Ticket, kind journal.Kind, err error, tokens int) {
			f.check(err)
			c.Save(t, kind, "")
			lines = append(lines, response(fmt.Sprint(len(lines)), c.Now.Add(time.Second), tokens))
			c.Now = c.Now.Add(time.Minute)
		}
		first, _, _ = c.File(ticket.Draft{Title: "First"})
		second, _, _ = c.File(ticket.Draft{Title: "Second"})
		step(first, journal.TicketAssigned, first.Take(builder), 1)
		step(first, journal.TicketTold, nil, 2)
		step(first, journal.TicketSubmitted, first.Submit(builder, "c0ffee"), 4)
		step(second, journal.TicketAssigned, second.Take(builder), 100)
		step(second, journal.TicketTold, nil, 200)
		step(first, journal.TicketRejected, first.Reject(ticket.Actor{Name: rig.Operator}, "No", c.Now), 400)
		step(second, journal.TicketSubmitted, second.Submit(builder, "decaf"), 800)
		step(first, journal.TicketTold, nil, 8)
		return nil
	}))
	f.write("one", lines...)
	f.passGives(noon, TokensBySeat, 1515)
	for id, want := range map[string]string{first.ID: "15", second.ID: "1500"} {
		if got := exact(must(f.TicketTokens(t.Context(), id))["build-a"]); got != want {
			t.Errorf("a ticket has %s tokens, want %s", got, want)
		}
	}
}

func TestCountingGoesOnAfterStateIsPutBack(t *testing.T) {
	f := newFixture(t)
	for range 3 {
		f.land(noon.Add(-time.Hour), noon)
	}
	f.passGives(noon, TicketsLanded, 3)
	f = f.withNewState()
	f.land(noon.Add(-time.Hour), noon)
	f.land(noon.Add(time.Minute), noon.Add(time.Hour))
	f.passGives(noon.Add(time.Hour), TicketsLanded, 4)
}

func TestOldSamplesAreRolledUp(t *testing.T) {
	f := newFixture(t)
	f.land(noon.Add(-time.Hour), noon)
	for _, step := range []struct {
		age  time.Duration
		rows int
	}{{0, 4}, {3 * day, 3}, {40 * day, 2}, {350 * day, 2}} {
		f.passGives(noon.Add(step.age), LeadTime, 3600)
		var rows int
		if f.check(f.db.QueryRow("SELECT count(*) FROM samples WHERE name = ?", LeadTime).Scan(&rows)); rows != step.rows {
			t.Errorf("after %s there are %d rows, want %d", step.age, rows, step.rows)
		}
	}
}

func TestPercentilesOfPartsAreThoseOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(0, 1e12), rapid.SampledFrom([]float64{0, 1, 2})).Filter(func(v float64) bool { return !math.Signbit(v) })
		var lists []sorted
		var all []float64
		for _, part := range rapid.SliceOfN(rapid.SliceOfN(value, 1, 30), 1, 6).Draw(t, "parts") {
			lists, all = append(lists, sorted(nil).with(part[1:], nil).with([]float64{part[0], 7}, []float64{7})), append(all, part...)
		}
		slices.Sort(all)
		median, p90 := percentiles(lists)
		if n := len(all); *median != (all[(n-1)/2]+all[n/2])/2 || *p90 != all[int(math.Ceil(float64(n)*9/10))-1] {
			t.Fatalf("%v has median %v and p90 %v", all, *median, *p90)
		}
	})
}

func TestTargets(t *testing.T) {
	total := Reading{Kind: Sum, Value: new(6.0)}
	windows := Reading{Kind: Level, Series: []Series{{Point: Point{Value: new(40.0)}}, {Point: Point{Value: new(95.0)}}, {}}}
	for i, c := range []struct {
		target     Target
		reading    Reading
		met, known bool
	}{
		{Target{AtLeast: new(12.0)}, total, true, true},
		{Target{AtLeast: new(13.0)}, total, false, true},
		{Target{AtMost: new(90.0)}, windows, false, true},
		{Target{AtMost: new(95.0)}, windows, true, true},
		{Target{AtLeast: new(1.0)}, Reading{Kind: Sum}, true, false},
		{Target{}, total, true, false},
	} {
		if met, known := c.target.Met(c.reading, 12*time.Hour); met != c.met || known != c.known {
			t.Errorf("case %d: met %v, known %v", i, met, known)
		}
	}
}
