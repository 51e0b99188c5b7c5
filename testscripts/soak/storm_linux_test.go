//go:build real

package soak_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/files"
	"gitrig/pkg/ticket"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/train"
)

var (
	faults = flag.Int("faults", 3*len(kinds), "how many faults TestStorm deals")
	seed   = flag.Uint64("seed", 1, "fixes the faults and the tickets, though not the instant at which a fault strikes")
	keep   = flag.String("keep", "", "a directory that gets a copy of each rig that fails")
)

// faultsPerRig bounds the history that each check reads, and has a long storm prove many times that the rig heals.
const faultsPerRig = 100

var seats = []string{"builder-a", "builder-b", "builder-c", "reviewer-a", "reviewer-b", "integrator-a"}

var projects = []string{"shop", "site"}

func TestStorm(t *testing.T) {
	for n := 0; n*faultsPerRig < *faults; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			isolated(t, func(s *storm) {
				s.random = rand.New(rand.NewPCG(*seed, uint64(n)))
				s.blow(min(faultsPerRig, *faults-n*faultsPerRig))
				s.heal()
			})
		})
	}
}

const insideVariable = "SOAK_DIR"

// isolated runs the test again in namespaces of its own, where no other process, mount or host can be reached.
func isolated(t *testing.T, test func(*storm)) {
	if dir := os.Getenv(insideVariable); dir != "" {
		test(newStorm(t, dir))
		return
	}
	// The shell is process 1, and reaps the orphans.
	cmd := exec.Command("unshare", "--mount", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", `"$@"; exit $?`, "sh",
		os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$", fmt.Sprint("-faults=", *faults), fmt.Sprint("-seed=", *seed), "-keep="+*keep)
	cmd.Env = append(os.Environ(), insideVariable+"="+t.TempDir(), "GITRIG_TEST_BINARY="+harness.Binary(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Stdout = t.Output()
	cmd.Stderr = cmd.Stdout
	runtime.LockOSThread() // the signal follows the thread
	if err := cmd.Run(); err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
}

// storm is one rig on a disk of its own. The projects, the scripts and their log lie beside that disk.
type storm struct {
	train.Rig
	t      *testing.T
	random *rand.Rand
	// shift is how far the rig's clock is from the real one.
	shift   time.Duration
	writers sync.WaitGroup
	writes  int
	// unfinished is how many tickets were on their way at the last check.
	unfinished int
	struck     []string
}

func newStorm(t *testing.T, dir string) *storm {
	s := &storm{t: t, Rig: train.Rig{Dir: dir}, random: rand.New(rand.NewPCG(*seed, 0))}
	if os.Getppid() != 1 {
		t.Fatalf("%s is set outside the storm's own namespaces", insideVariable)
	}
	s.sh(`mount -t tmpfs tmpfs "$PWD"`)
	s.Env = append(harness.Environ(t, dir), clock.ShiftVariable+"="+s.path("clock"), "GITRIG_RIG=dev")
	s.must(os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "rig"))))
	s.sh(`mkdir rigs; touch log; truncate -s 192M disk; mkfs.ext4 -q -b 4096 -N 40000 -m 0 -E lazy_itable_init=0 disk;` + mountDisk)
	t.Cleanup(s.explain)
	s.sh(`sh setup.sh "$@"`, seats...)
	return s
}

func (s *storm) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *storm) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *storm) sh(script string, args ...string) string {
	s.t.Helper()
	out, err := s.Sh(script, args...)
	s.must(err)
	return out
}

func (s *storm) explain() {
	if !s.t.Failed() {
		return
	}
	s.thaw()
	said, _ := s.Sh(`set +e; exec 2>&1; gitrig status; gitrig landing status; gitrig ticket list; gitrig log | tail -n 30; tail -n 20 rigs/dev/logs/tick.log
		[ -z "$1" ] || cp -a . "$(mktemp -d "$1/rig.XXXX")"`, *keep)
	s.t.Logf("after %s:\n%s", strings.Join(s.struck, ", "), said)
}

func (s *storm) moveClock(by time.Duration) {
	s.shift += by
	s.must(files.Write(s.path("clock"), []byte(s.shift.String()), 0o644))
}

// write has the operator send a letter in the background, and file a ticket unless enough are on their way.
func (s *storm) write() {
	const enough = 10
	titles := strings.Fields("plain plain plain plain sloppy sloppy broken broken clashing clashing clashing clashing hopeless")
	title, seat := titles[s.random.IntN(len(titles))], seats[s.random.IntN(len(seats))]
	if s.unfinished >= enough {
		title = ""
	}
	s.writes++
	cmd := exec.Command("sh", s.path("writer.sh"), fmt.Sprint(s.writes), seat, title, projects[s.random.IntN(len(projects))])
	cmd.Dir, cmd.Env = s.Dir, append(slices.Clone(s.Env), writerVariable+"=1")
	// It is started here, as a freeze that caught it half started would stop this process from starting any other.
	s.must(cmd.Start())
	s.writers.Go(func() { _ = cmd.Wait() })
}

// work lets the rig run for a moment, with something new to do.
func (s *storm) work() {
	s.write()
	time.Sleep(time.Duration(s.random.IntN(300)) * time.Millisecond)
}

// blow deals each kind of fault in turn, in a shuffled order, and checks the promises after each.
// A fault that finds no process to strike is not counted.
func (s *storm) blow(count int) {
	var deck []int
	for misses := 0; len(s.struck) < count; {
		if len(deck) == 0 {
			deck = s.random.Perm(len(kinds))
		}
		kind := kinds[deck[0]]
		// The faults are minutes apart for the rig, or it would spend the storm waiting to try again.
		s.moveClock(3 * time.Minute)
		s.work()
		if deck = deck[1:]; !kind.strike(s) {
			if misses++; misses > 5*len(kinds) {
				s.t.Fatal("the faults find nothing to strike")
			}
			continue
		}
		s.struck, misses = append(s.struck, kind.name), 0
		s.check()
	}
}

// heal gives the rig no help but time. What it parked for the faults is then reopened, and must land on a calm rig:
// that tells a true reason from damage that lasts.
func (s *storm) heal() {
	s.t.Logf("dealt %v", tally(s.struck))
	s.writers.Wait()
	parked := 0
	for _, t := range s.settle().tickets {
		if t.State == ticket.Parked && !hopeless(t) {
			parked++
			s.t.Log(s.sh(`gitrig why "$1" | grep ticket.parked | tail -n 1`, t.ID))
			s.sh(`gitrig ticket reopen "$1"`, t.ID)
			s.settle()
		}
	}
	end := s.check()
	s.report(end.unfulfilled())
	s.sh("gitrig down")
	var left []process
	if !eventually(harness.Patience, func() bool { left = s.processes(); return len(left) == 0 }) {
		s.t.Fatalf("left running: %v", left)
	}
	s.check()
	s.t.Logf("%s; %d parked and reopened", end.summary(), parked)
}

// settle waits until no ticket or letter is on its way and every seat is idle. Whenever nothing happens it moves the
// clock on, by less in all than any jump back.
func (s *storm) settle() evidence {
	var entries int
	var skipped time.Duration
	for moved := time.Now(); ; time.Sleep(time.Second) {
		e := s.check()
		if s.unfinished == 0 && len(e.unread()) == 0 && strings.Count(s.sh("gitrig status --json"), `"state": "idle"`) == len(seats) {
			return e
		}
		if len(e.journal) > entries {
			entries, moved = len(e.journal), time.Now()
		} else if step := 20 * time.Minute; skipped < jumpBack/2 {
			skipped += step
			s.moveClock(step)
		}
		if time.Since(moved) > harness.Patience || len(e.journal) > 40*(s.writes+10) {
			s.t.Fatalf("the rig does not heal: %d tickets are on their way, and these letters: %v", s.unfinished, e.unread())
		}
	}
}

func eventually(patience time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func tally(names []string) map[string]int {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	return counts
}
