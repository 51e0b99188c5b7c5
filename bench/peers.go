package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gitrig/pkg/files"
)

// peers puts gitrig beside plain git and, if it is installed, Beads, with the same items in each.
func peers(b *bench) {
	n := b.size(10_000, 100)
	r, _ := b.stockedRig(n)
	ours := r.queue()
	plainGit(b, n)
	theirs, absent := beads(b, n)
	if absent != "" {
		b.row("Beads", "not measured: "+absent, "")
		b.row("list all "+count(n)+" as JSON", ours.typical(ours.command("list", "", 0)...), "")
		return
	}
	compare := func(work string, our, their cost, times float64, memory bool) {
		b.row(work+", gitrig", our, "")
		b.row(work+", Beads", their, "")
		faster, smaller := ratio(their.wall, our.wall), ratio(their.peak, our.peak)
		target := goal(faster >= times, "%.0f times faster", times)
		if memory {
			target = goal(faster >= times && smaller >= 8, "%.0f times faster in 1/8", times)
		}
		b.row(work, fmt.Sprintf("%.0f times faster (%.0f by CPU), in 1/%.1f of the memory", faster, ratio(their.cpu, our.cpu), smaller), target)
	}
	costs := work(b.size(9, 3), ours, theirs)
	for _, step := range steps {
		compare(step+" at "+count(n), costs[0][step], costs[1][step], 25, true)
	}
	compare("list all "+count(n)+" as JSON", ours.typical(ours.command("list", "", 0)...), theirs.typical(theirs.command("list", "", 0)...), 20, false)
	our, their := crowd(ours, 8, 100), crowd(theirs, 8, b.size(5, 1))
	b.row("8 writers, gitrig", our, "")
	b.row("8 writers, Beads", their, "")
	times := our.perSecond / their.perSecond
	b.row("8 writers", fmt.Sprintf("%.0f times the writes a second", times), goal(times >= 50 && our.refused == 0, "50 times, none refused"))
}

// plainGit measures `git add` and `git commit` of one more file, with git's defaults, which sync nothing.
func plainGit(b *bench, n int) {
	s := b.scratch()
	for i := range n {
		writeFile(s.path("plain", "items", fmt.Sprint(i)), body(i))
	}
	s.sh("cd plain; git init -q; git add -A; git commit -qm items; git gc -q; git status")
	b.row("new at "+count(n)+", git add and commit", repeat(9, func(i int) cost {
		name := filepath.Join("items", fmt.Sprint(n+i))
		writeFile(s.path("plain", name), body(n+i))
		_, add := s.measure("git", "-C", "plain", "add", name)
		_, commit := s.measure("git", "-C", "plain", "commit", "-qm", name)
		return cost{add.wall + commit.wall, add.cpu + commit.cpu, max(add.peak, commit.peak)}
	}), "")
}

// beads returns a Beads store of n items after `bd gc`, its best case, or why there is none.
func beads(b *bench, n int) (q queue, absent string) {
	bd := got(filepath.Abs(filepath.Join(cmp.Or(os.Getenv("GITRIG_TEST_TOOLS"), ".tools/bin"), "bd")))
	if !files.Exists(bd) {
		return q, "`make peers` installs Beads"
	}
	s := b.scratch()
	// Beads reports usage by default, so it is told not to and given no network.
	s.env = append(s.env, "BD_DISABLE_METRICS=1", "BD_DISABLE_EVENT_FLUSH=1", "DO_NOT_TRACK=1", "DOLT_DISABLE_EVENT_FLUSH=1")
	s.wrap = []string{"unshare", "--map-root-user", "--net"}
	if _, _, err := s.attempt("", "true"); err != nil {
		return q, "`unshare` cannot cut it off from the network here"
	}
	var lines strings.Builder
	now := time.Now().UTC().Format(time.RFC3339)
	for i := range n {
		fmt.Fprintf(&lines, `{"id":"b-s%05d","title":"item %[1]d","description":%q,"status":"open","priority":%d,"issue_type":"task","created_at":%q,"updated_at":%[4]q}`+"\n", i, body(i), i%5, now)
	}
	writeFile(s.path("home", "items.jsonl"), lines.String())
	s.run("git", "init", "-q")
	s.run(bd, "init", "-p", "b", "--quiet", "--non-interactive", "--skip-agents", "--skip-hooks", "--role", "maintainer")
	_, imported := s.measure(bd, "import", s.path("home", "items.jsonl"))
	b.row("import "+count(n)+", Beads", imported, "")
	s.run(bd, "gc", "--skip-decay", "--force")
	return queue{s, func(step, id string, i int) []string {
		return append([]string{bd}, map[string][]string{
			"new":   {"create", fmt.Sprint("new item ", i), "-d", body(i), "--silent"},
			"show":  {"show", id, "--json"},
			"ready": {"ready", "--json", "--limit", "10"},
			"claim": {"update", id, "--claim"},
			"note":  {"update", id, "--append-notes", "Looked at it."},
			"close": {"close", id},
			"list":  {"list", "--json", "--limit", "0"},
		}[step]...)
	}}, ""
}
