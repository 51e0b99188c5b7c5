package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/testscripts/harness"
)

const racers = 30

// testRig is a stopped rig with a reviewer and as many builders as there are racers.
type testRig struct {
	t    *testing.T
	dir  string
	env  []string
	home home.Rig
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func builder(i int) string { return fmt.Sprint("build-s", i) }

func newRig(t *testing.T) *testRig {
	dir := t.TempDir()
	r := &testRig{t: t, dir: dir, env: harness.Environ(t, dir), home: home.Rig{Name: "dev", Dir: filepath.Join(dir, "rigs", "dev")}}
	seats := []rig.Seat{{Name: "review-s", Type: rig.Reviewer, Tier: rig.Standard, Provider: rig.Command, Command: []string{"true"}}}
	for i := range racers {
		seats = append(seats, rig.Seat{Name: builder(i), Type: rig.Builder, Tier: rig.Standard, Provider: rig.Command, Command: []string{"true"}})
	}
	table, err := rig.EncodeTable(seats)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "seats.json"), table, 0o600))
	r.sh(`git init -q project; git -C project commit -q --allow-empty -m start; gitrig init dev --repo project --gate true
		cp seats.json dev; cd dev; gitrig seats apply; git commit -qam table --allow-empty; gitrig install`)
	return r
}

func (r *testRig) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

func (r *testRig) gitrig(args ...string) *exec.Cmd { return r.command(harness.Binary(r.t), args...) }

func (r *testRig) output(cmd *exec.Cmd) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (r *testRig) sh(script string) string {
	r.t.Helper()
	return r.output(r.command("sh", "-ec", script))
}

// checkSound asks git, and then the store, whether the readable files and the index agree with the commits.
func (r *testRig) checkSound() {
	r.t.Helper()
	r.output(r.command("git", "-C", r.home.State(), "fsck", "--strict", "--no-dangling"))
	listed := r.output(r.gitrig("ticket", "list", "--all", "--json"))
	check(r.t, os.RemoveAll(filepath.Join(r.home.State(), ".git", "gitrig", "index")))
	if rebuilt := r.output(r.gitrig("ticket", "list", "--all", "--json")); rebuilt != listed {
		r.t.Error("the index differs from one built afresh")
	}
	l, err := ledger.Open(r.home, func(warning string) { r.t.Error(warning) })
	check(r.t, err)
	if problems, err := l.Store.Verify(r.t.Context()); err != nil || len(problems) > 0 {
		r.t.Errorf("Verify: %v, %v", problems, err)
	}
}

func TestOneOfThirtyWinsAClaim(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for round := range races {
		id := r.output(r.gitrig("ticket", "new", fmt.Sprint("race ", round)))
		// Each racer waits for the end of one pipe, so that all start together.
		start, release, err := os.Pipe()
		check(t, err)
		var claims [racers]*exec.Cmd
		for i := range claims {
			claims[i] = r.command("sh", "-c", `read -r _; exec gitrig ticket claim "$0" --as "$1"`, id, builder(i))
			claims[i].Stdin = start
			check(t, claims[i].Start())
		}
		check(t, errors.Join(release.Close(), start.Close()))
		var winners []string
		for i, claim := range claims {
			if err := claim.Wait(); err == nil {
				winners = append(winners, builder(i))
			} else if claim.ProcessState.ExitCode() != 4 {
				t.Errorf("a loser was not refused: %v", err)
			}
		}
		var shown struct{ Seat string }
		check(t, json.Unmarshal([]byte(r.output(r.gitrig("ticket", "show", id, "--json"))), &shown))
		if len(winners) != 1 || shown.Seat != winners[0] {
			t.Fatalf("round %d: %v won, and %q holds the ticket", round, winners, shown.Seat)
		}
		r.output(r.gitrig("ticket", "close", id, "raced"))
	}
	r.checkSound()
}

func TestKilledWritersLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	const writers = 3
	r := newRig(t)
	l, err := ledger.Open(r.home, nil)
	check(t, err)
	var killed atomic.Int64
	var acknowledged sync.Map // title to id
	var group errgroup.Group
	for w := range writers {
		group.Go(func() error {
			// The delay follows how long a command takes, so that on any machine about half are killed, at any point.
			rng, reach := rand.New(rand.NewPCG(uint64(w), 0)), 10*time.Millisecond
			for i, finished := 0, 0; killed.Load() < kills || finished == 0; i++ {
				title := fmt.Sprintf("writer %d, ticket %d", w, i)
				var stdout, stderr bytes.Buffer
				cmd := r.gitrig("ticket", "new", title)
				cmd.Stdout, cmd.Stderr = &stdout, &stderr
				if err := cmd.Start(); err != nil {
					return err
				}
				timer := time.AfterFunc(reach/4+time.Duration(rng.Int64N(int64(reach))), func() { _ = cmd.Process.Kill() })
				err := cmd.Wait()
				timer.Stop()
				switch {
				case cmd.ProcessState.ExitCode() > 0 || strings.Contains(stderr.String(), "by hand"):
					return fmt.Errorf("%s: %s: %s", title, cmd.ProcessState, &stderr)
				case err != nil:
					killed.Add(1)
					reach += reach / 10
				default:
					finished++
					reach = max(reach-reach/10, time.Millisecond)
				}
				if stdout.Len() > 0 {
					acknowledged.Store(title, strings.TrimSpace(stdout.String()))
				}
				if w == 0 && i%100 == 30 {
					if err := l.Store.Pack(t.Context()); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	r.output(r.command("git", "-C", r.home.State(), "fsck", "--strict", "--no-dangling"))
	r.output(r.gitrig("ticket", "new", "after the kills"))

	var listed []struct{ ID, Title string }
	check(t, json.Unmarshal([]byte(r.output(r.gitrig("ticket", "list", "--json"))), &listed))
	stored, acks := map[any]any{}, 0
	for _, ticket := range listed {
		stored[ticket.Title] = ticket.ID
	}
	for title, id := range acknowledged.Range {
		if acks++; stored[title] != id {
			t.Errorf("%s was acknowledged as %s, and is stored as %v", title, id, stored[title])
		}
	}
	view, err := l.View()
	check(t, err)
	if entries, err := view.LastEntry(); err != nil || int(entries) < len(listed) || len(stored) != len(listed) {
		t.Errorf("%d tickets with %d titles and %d journal entries: %v", len(listed), len(stored), entries, err)
	}
	t.Logf("%d killed, of which %d had committed; %d acknowledged", killed.Load(), len(listed)-1-acks, acks)
	r.checkSound()
}
