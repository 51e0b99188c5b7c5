package seats_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/ticket"
	"gitrig/testscripts/harness"
)

var (
	firstSeed = flag.Uint64("seed", 314, "the first seed of TestLatestWork")
	seeds     = flag.Uint64("seeds", 3, "how many seeds it tries")
	length    = flag.Int("steps", 60, "how many steps each seed deals")
	shrink    = flag.Bool("shrink", false, "leave out of a failing sequence every step that it can do without")
)

// TestLatestWork deals random moves on a rig that is down. Whenever a builder claims a ticket, its clone must have
// the latest work on that ticket and nothing of another.
func TestLatestWork(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			steps, err := play(t, func(w *world, yield func(step) bool) {
				for size := 2 + int(seed%2); len(w.played) < *length; {
					m := &moves[random.IntN(len(moves))]
					if s := (step{m, random.IntN(size), random.IntN(size)}); random.IntN(100) < m.weight && !yield(s) {
						return
					}
				}
			})
			for i := len(steps) - 2; err != nil && *shrink && i >= 0; i-- {
				fewer, still := play(t, func(_ *world, yield func(step) bool) {
					slices.Values(slices.Concat(steps[:i], steps[i+1:]))(yield)
				})
				if still != nil {
					steps, err, i = fewer, still, min(i, len(fewer)-1)
				}
			}
			if err != nil {
				t.Fatalf("after %v:\n%v", steps, err)
			}
		})
	}
}

// step is a move by or for one builder, on one ticket.
type step struct {
	*move
	builder, ticket int
}

func (s step) String() string { return fmt.Sprintf("%s:b%d:t%d", s.name, s.builder, s.ticket) }

// play makes those of the dealt steps that are possible on a new rig, up to the first that goes wrong.
func play(t *testing.T, deal func(*world, func(step) bool)) ([]step, error) {
	w := newWorld(t)
	defer func() { harness.StopRigs(t, w.dir, w.env) }()
	deal(w, func(s step) bool {
		if b, j := w.builders[s.builder], w.jobs[s.ticket]; w.err == nil && s.possible(b, j) {
			w.played = append(w.played, s)
			s.make(w, b, j)
		}
		return w.err == nil
	})
	return w.played, w.err
}

type world struct {
	dir      string
	env      []string
	builders []*builder
	jobs     []*job
	target   []string // its commits
	played   []step
	err      error
}

type builder struct {
	name, clone string
	on          *job
	// told is set while the claim for which its clone was made ready lasts.
	told bool
	// stopped is set once it has ended its turn away from the tip of its branch.
	stopped bool
}

type job struct {
	id     string
	state  ticket.State
	holder *builder
	// builder may push, and last has the clone with the latest work.
	builder, last *builder
	after         *job
	// submitted is set from a submission until the next claim. What is done meanwhile may or may not be taken up.
	submitted bool
	// due is what a claim may find, and safe is what it may find once the last clone is lost:
	// anything from the last submission on.
	due, safe, backedUp []string
}

// pass starts a new claim.
func (j *job) pass(state ticket.State, holder *builder) {
	if j.state, j.holder = state, holder; holder != nil {
		j.builder = holder
	}
	if j.last != nil {
		j.last.told = false
	}
}

func (j *job) ready() bool { return j.state == ticket.Open && j.after == nil }

func (j *job) inReview() bool { return j.state == ticket.Review || j.state == ticket.Landing }

const seats = `{"seats": [
  {"name": "build-0", "type": "builder", "tier": "light", "provider": "command", "command": ["true"]},
  {"name": "build-1", "type": "builder", "tier": "light", "provider": "command", "command": ["true"]},
  {"name": "build-2", "type": "builder", "tier": "light", "provider": "command", "command": ["true"]}
]}`

// newWorld drains its rig, so that the tick moves no ticket while a rebuild has it up.
func newWorld(t *testing.T) *world {
	w := &world{dir: t.TempDir()}
	w.env = harness.Environ(t, w.dir)
	w.err = files.Write(filepath.Join(w.dir, "seats.json"), []byte(seats), 0o600)
	w.sh(w.dir, `git init -q --bare backup.git; git init -q shop; cd shop; echo start >README; git add -A; git commit -qm start
		git clone -q --bare . ../shop.git; cd ..; gitrig init rig --repo shop.git --gate true; cd rig; cp ../seats.json .
		echo 'limits: {host: false}' >>gitrig.yaml; gitrig seats apply; git add -A; git commit -qm table; gitrig install
		gitrig setup; gitrig drain start test`)
	w.target = []string{w.sh(w.dir, "git -C shop rev-parse HEAD")}
	for i := range 3 {
		name, fresh := fmt.Sprint("build-", i), []string{"on the target\nREADME: start\n"}
		w.builders = append(w.builders, &builder{name: name, clone: filepath.Join(w.dir, "rigs", "rig", "seats", name, "shop")})
		w.jobs = append(w.jobs, &job{id: w.gitrig("ticket new job%d", i), state: ticket.Open, due: fresh, safe: fresh})
	}
	if w.err != nil {
		t.Fatal(w.err)
	}
	return w
}

// sh runs a script, in which $N is the number of the step, unless something has gone wrong before.
func (w *world) sh(dir, script string) string {
	if w.err != nil {
		return ""
	}
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(slices.Clip(w.env), fmt.Sprint("N=", len(w.played))), &stderr
	out, err := cmd.Output()
	if err != nil {
		w.err = fmt.Errorf("%s: %w\n%s", script, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) gitrig(format string, args ...any) string {
	return w.sh(w.dir, "gitrig "+fmt.Sprintf(format, args...))
}

// look describes a clone's work, whole and without what is uncommitted. How far the target has moved is no part of it.
func (w *world) look(b *builder) (whole, committed string) {
	out := w.sh(b.clone, `git rev-parse HEAD; git grep -e '' HEAD -- ':!others' | sed 's/^HEAD://; s/:/: /'`)
	head, tracked, _ := strings.Cut(out, "\n")
	if slices.Contains(w.target, head) {
		head = "on the target"
	}
	whole = head + "\n"
	entries, _ := os.ReadDir(b.clone)
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(b.clone, entry.Name())); err == nil && entry.Name() != "others" {
			whole += entry.Name() + ": " + string(content)
		}
	}
	return whole, head + "\n" + tracked + "\n"
}

func (w *world) claim(b *builder, j *job) {
	w.gitrig("ticket claim %s --as %s", j.id, b.name)
	found, _ := w.look(b)
	if w.err == nil && !slices.Contains(j.due, found) {
		w.err = fmt.Errorf("the clone has\n%s\nand should have\n%s", found, strings.Join(j.due, "or\n"))
	}
	for line := range strings.Lines(w.sh(b.clone, "git branch --show-current; git stash list --format=%s")) {
		if !strings.Contains(line, ticket.BranchPrefix+j.id) {
			w.err = fmt.Errorf("the clone has something of another ticket: %s", line)
		}
	}
	if b.on != nil && b.on.last == b {
		b.on.last = nil
	}
	j.pass(ticket.Building, b)
	j.last, j.submitted, j.due, j.safe = b, false, []string{found}, append(j.safe, found)
	b.on, b.told, b.stopped = j, true, false
}

// dropClones notes that every builder has a new clone.
func (w *world) dropClones() {
	w.gitrig("setup")
	for i, b := range w.builders {
		b.on, b.told, w.jobs[i].last = nil, false, nil
	}
}

type move struct {
	name     string
	weight   int // of 100
	possible func(*builder, *job) bool
	make     func(*world, *builder, *job)
}

// works is true also once the ticket has been taken away, as a turn does not end at once.
func works(b *builder, j *job) bool { return j.last == b && !b.stopped }

func pushes(b *builder, j *job) bool {
	return works(b, j) && (j.holder == b || j.builder == b && j.inReview())
}

// once makes a move that concerns no builder or ticket as likely as one that does.
func once(b *builder, _ *job) bool { return b.name == "build-0" }

func edit(name string, weight int, script string) move {
	return move{name, weight, works, func(w *world, b *builder, j *job) {
		w.sh(b.clone, "ID="+j.id+"; "+own+script)
		whole, committed := w.look(b)
		if j.safe = append(j.safe, whole); j.submitted {
			j.due = append(j.due, whole, committed)
		} else {
			j.due = []string{whole}
		}
	}}
}

// stop ends a turn in a way that changes nothing of the work.
func stop(name string, weight int, script string) move {
	return move{name, weight, works, func(w *world, b *builder, j *job) {
		w.sh(b.clone, "git checkout -q -B ticket/"+j.id+"; "+own+"if own; then "+script+"; fi")
		b.stopped = true
	}}
}

const own = `own() { test -n "$(git rev-list HEAD --not origin/main)"; }; `

const commit = "git add -A; git commit -q --allow-empty -m $N"

var moves = []move{
	edit("write", 60, "echo $N >file$N"),
	edit("change", 40, "echo $N >README"),
	edit("commit", 70, "echo $N >file$N; "+commit),
	edit("amend", 40, "if own; then echo $N >README; "+commit+" --amend; fi"),
	edit("uncommit", 25, "git checkout -q -B ticket/$ID; if own; then git reset -q HEAD^; fi"),
	edit("discard", 20, "git reset -q --hard; git clean -qf"),
	edit("start-over", 10, "git checkout -qf -B ticket/$ID origin/main; git clean -qf"),
	edit("stash", 15, "git stash -qu -m ticket/$ID"),
	edit("side-branch", 8, "git switch -qc side$N; echo $N >file$N; "+commit),
	edit("rebase", 15, "git fetch -q; git rebase -q --autostash origin/main"),
	stop("stop-in-rebase", 10, "! git rebase -q --autostash --force-rebase --exec false origin/main"),
	stop("stop-on-target", 8, `test -n "$(git status --porcelain)" || git switch -q --detach origin/main`),
	{"push", 70, pushes, func(w *world, b *builder, j *job) {
		w.sh(b.clone, "git push -qf origin HEAD:refs/heads/"+ticket.BranchPrefix+j.id)
		_, committed := w.look(b)
		j.safe = append(j.safe, committed)
	}},
	{"submit", 35, pushes, func(w *world, b *builder, j *job) {
		w.sh(b.clone, "echo $N >file$N; "+commit)
		w.gitrig("ticket submit %s --as %s", j.id, b.name)
		whole, _ := w.look(b)
		j.pass(ticket.Review, nil)
		j.submitted, j.due, j.safe = true, []string{whole}, []string{whole}
	}},
	{"claim", 100, func(b *builder, j *job) bool { return !b.told && (j.ready() || j.holder == b) }, (*world).claim},
	{"reject", 25, func(_ *builder, j *job) bool { return j.inReview() }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket reject %s no$N", j.id)
		j.pass(ticket.Building, j.builder)
	}},
	{"approve", 8, func(_ *builder, j *job) bool { return j.state == ticket.Review }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket approve %s", j.id)
		j.pass(ticket.Landing, nil)
	}},
	{"handoff", 20, func(b *builder, j *job) bool { return j.holder != nil && j.holder != b }, func(w *world, b *builder, j *job) {
		w.gitrig("ticket handoff %s %s", j.id, b.name)
		j.pass(ticket.Building, b)
	}},
	{"give-back", 35, func(b *builder, j *job) bool { return j.holder == b }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket handoff %s", j.id)
		j.pass(ticket.Open, nil)
	}},
	{"orient", 15, func(b *builder, j *job) bool { return j.holder == b }, func(w *world, b *builder, _ *job) {
		briefed := w.gitrig("orient %s", b.name)
		for _, j := range w.jobs {
			if strings.Contains(briefed, j.id) {
				j.pass(ticket.Building, b)
			}
		}
	}},
	{"after", 10, func(b *builder, j *job) bool { return j.holder == b }, func(w *world, _ *builder, j *job) {
		if other := w.jobs[2]; other != j {
			w.gitrig("ticket link %s --after %s", j.id, other.id)
			j.pass(ticket.Open, nil)
			j.after = other
		}
	}},
	{"not-after", 30, func(_ *builder, j *job) bool { return j.after != nil }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket link %s --not-after %s", j.id, j.after.id)
		j.after = nil
	}},
	{"cancel", 4, func(_ *builder, j *job) bool { return j.state != ticket.Cancelled }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket cancel %s", j.id)
		j.pass(ticket.Cancelled, nil)
	}},
	{"reopen", 30, func(_ *builder, j *job) bool { return j.state == ticket.Cancelled }, func(w *world, _ *builder, j *job) {
		w.gitrig("ticket reopen %s", j.id)
		j.pass(ticket.Open, nil)
	}},
	{"lose-clone", 8, works, func(w *world, b *builder, j *job) {
		w.sh(w.dir, "rm -rf "+b.clone+"; gitrig setup")
		j.last, j.due, b.on, b.told = nil, j.safe, nil, false
	}},
	{"requeue", 6, once, func(w *world, _ *builder, _ *job) {
		w.gitrig("requeue")
		for _, j := range w.jobs {
			if j.holder != nil {
				j.pass(ticket.Open, nil)
			}
		}
	}},
	{"save", 15, once, func(w *world, _ *builder, _ *job) { w.gitrig("drain save --now") }},
	{"clean", 2, once, func(w *world, _ *builder, _ *job) { w.gitrig("clean --remove") }},
	{"backup", 8, once, func(w *world, _ *builder, _ *job) {
		w.gitrig("backup backup.git")
		for _, j := range w.jobs {
			j.backedUp = slices.Concat(j.backedUp, j.due)
		}
	}},
	{"restore", 4, once, func(w *world, _ *builder, _ *job) {
		w.gitrig("backup backup.git; rm -rf rigs rig; gitrig restore backup.git rig")
		for _, j := range w.jobs {
			// A backup deletes nothing of an unfinished ticket, so what was thrown away to the last line may return.
			if slices.Contains(j.due, j.safe[0]) {
				j.due = slices.Concat(j.due, j.backedUp)
			}
		}
		w.dropClones()
	}},
	{"rebuild", 2, once, func(w *world, _ *builder, _ *job) {
		w.gitrig("rebuild; gitrig down")
		w.dropClones()
	}},
	// With the rig down nothing else brings the target's news to the mirror.
	{"others-commit", 6, once, func(w *world, _ *builder, _ *job) {
		w.target = append(w.target, w.sh(w.dir, "cd shop; echo $N >others; "+commit+`; git push -q ../shop.git main; git rev-parse HEAD
			git -C ../rigs/rig/mirrors/shop.git fetch -q "$PWD" main:main`))
	}},
}
