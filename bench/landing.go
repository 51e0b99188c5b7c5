package main

import (
	"fmt"
	"strings"
	"time"

	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
	"gitrig/testscripts/train"
)

func landingSections() []section {
	return []section{{"train", trainAgainstOneAtATime}, {"landing", ownTimeOfLanding}, {"storm", storms}}
}

// trainRig is a rig whose tickets are planted as approved.
type trainRig struct {
	*scratchRig
	train.Rig
}

// trainRig runs a script in project/ before it makes the rig, with these keys for the project.
func (b *bench) trainRig(fill, keys string) trainRig {
	r := b.rig()
	r.sh("cd project; " + fill + "; git add -A; git commit -q --allow-empty -m Fill; git push -q ../project.git main")
	writeFile(r.path("dev", "gitrig.yaml"), fmt.Sprintf("projects: {project: {repo: %q, %s}}\nlimits: {host: false}\n", r.path("project.git"), keys))
	writeFile(r.path("dev", "seats.json"), train.Table)
	r.install()
	r.run("gitrig", "up")
	return trainRig{r, train.Rig{Dir: r.dir, Env: r.env}}
}

// trip is what came of approving some changes at once.
type trip struct {
	took     time.Duration
	gates    int
	returned []int
}

// land approves a change for each script, and waits until none is left in the queue.
func (r trainRig) land(scripts ...string) (t trip) {
	changes := make([]train.Change, len(scripts))
	for i, script := range scripts {
		changes[i].Title, changes[i].Script = fmt.Sprint("Change ", i), script
	}
	changes = got(r.Build(changes...))
	before := got(got(r.ledger().View()).LastEntry())
	ids := got(r.Approve(changes...))
	began := time.Now()
	view := got(r.AwaitEmptyQueue(10 * time.Minute))
	t.took = time.Since(began)
	for _, entry := range got(ledger.Collect(view.EntriesAfter(before), 0)) {
		if entry.Kind == landing.GateRan {
			t.gates++
		}
	}
	for i, id := range ids {
		if got(view.Ticket(id)).State != ticket.Done {
			t.returned = append(t.returned, i)
		}
	}
	return t
}

func (t trip) String() string { return fmt.Sprintf("%s, %d gate runs", brief(t.took), t.gates) }

func trainAgainstOneAtATime(b *bench) {
	const n, culprit = 32, 20
	gate := fmt.Sprintf("gate: 'sleep %g; test ! -e bad'", float64(b.size(2000, 200))/1000)
	for _, c := range []struct {
		name     string
		returned []int
		times    float64
	}{{"all good", nil, 10}, {"one bad", []int{culprit}, 3}} {
		scripts := make([]string, n)
		for i := range scripts {
			scripts[i] = fmt.Sprintf("echo %d >change-%[1]d", i)
		}
		for _, i := range c.returned {
			scripts[i] += "; touch bad"
		}
		alone, batched := b.trainRig(":", gate+", batch: 1").land(scripts...), b.trainRig(":", gate).land(scripts...)
		faster := ratio(alone.took, batched.took)
		b.row(fmt.Sprintf("%d changes, %s: one at a time", n, c.name), alone, "")
		b.row(fmt.Sprintf("%d changes, %s: as a train", n, c.name), fmt.Sprintf("%s; %.1f times faster, %d returned", batched, faster, len(batched.returned)),
			goal(faster >= c.times && fmt.Sprint(batched.returned) == fmt.Sprint(c.returned), "%g times faster, and only what is bad returned", c.times))
	}
}

// ownTimeOfLanding uses the gate `true`, so that all the time is gitrig's own.
func ownTimeOfLanding(b *bench) {
	const target = 150 * time.Millisecond
	count := b.size(10_000, 1_000)
	r := b.trainRig(fmt.Sprintf(`tree=$PWD; (cd "$(GOTOOLCHAIN=local go env GOROOT)"; find src/ test/ -type f ! -name '.git*' | sort | head -%d | tar cf - -T -) | tar xf - -C "$tree"; chmod -R u+w .`, count),
		"gate: 'true'")
	paths := strings.Split(r.sh(`git -C project ls-files '*.go' | grep -v '[ "]' | awk 'NR % 10 == 0'`), "\n")
	edits := func(n int) (scripts []string) {
		for _, path := range paths[:n] {
			scripts = append(scripts, "echo '// Edited.' >>"+path)
		}
		paths = paths[n:]
		return scripts
	}
	size := r.sh("git -C project ls-files | wc -l") + " files"
	b.row("the first change, which makes the gate's checkout of "+size, brief(r.land(edits(1)...).took), "")
	each := r.land(edits(32)...).took / 32
	b.row("each of 32 changes that wait together", brief(each), goal(each < target, "under %s", target))
	var singles []time.Duration
	for range b.size(9, 3) {
		singles = append(singles, r.land(edits(1)...).took)
	}
	single := percentile(singles, 50)
	b.row("a change that comes alone, from its approval to done", brief(single), goal(single < target, "under %s", target))
}

func storms(b *bench) {
	var all train.Toll
	seeds := b.size(20, 2)
	for seed := range uint64(seeds) {
		s := b.scratch()
		toll := got(train.Storm{Rig: train.Rig{Dir: s.dir, Env: s.env}, Seed: 100 + seed, Tickets: 16, Patience: 2 * time.Minute}.Run())
		all = train.Toll{
			Landed: all.Landed + toll.Landed, Returned: all.Returned + toll.Returned, Cancelled: all.Cancelled + toll.Cancelled,
			Pushes: all.Pushes + toll.Pushes, OutsidePushes: all.OutsidePushes + toll.OutsidePushes, Crashes: all.Crashes + toll.Crashes,
		}
	}
	// A broken promise has ended the section before this.
	b.row(fmt.Sprintf("%d seeded runs of 16 changes", seeds),
		fmt.Sprintf("%d landed in %d pushes, %d returned, %d cancelled, with %d outside pushes and %d crashes", all.Landed, all.Pushes, all.Returned, all.Cancelled, all.OutsidePushes, all.Crashes),
		"met: every push passed the gate, and each good change landed once")
}
