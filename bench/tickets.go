package main

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/rig"
	"gitrig/pkg/store"
)

// The steps of the workload, in order.
var steps = []string{"new", "show", "ready", "claim", "note", "close"}

// queue is a tracker under test: it returns the command for a step of round i, on the item that "new" printed.
type queue struct {
	*scratch
	command func(step, id string, i int) []string
}

func (r *scratchRig) queue() queue {
	return queue{r.scratch, func(step, id string, i int) []string {
		return append([]string{"gitrig", "ticket"}, map[string][]string{
			"new":   {"new", fmt.Sprint("new item ", i), "--body", body(i)},
			"show":  {"show", id, "--json"},
			"ready": {"list", "--ready", "--limit", "10", "--json"},
			"claim": {"claim", id, "--as", "builder-s0"},
			"note":  {"note", id, "Looked at it."},
			"close": {"close", id, "No change is needed."},
			"list":  {"list", "--json"},
		}[step]...)
	}}
}

// stockedRig is a rig with n tickets, and the cost of importing them.
func (b *bench) stockedRig(n int) (*scratchRig, cost) {
	r := b.rig(append(scriptedSeats(4, rig.Builder, buildScript), scriptedSeats(4, rig.Reviewer, reviewScript)...)...)
	return r, r.seed(n)
}

// work takes an item through the steps in each queue by turns, so that all meet the same load.
// It returns each queue's median cost for each step.
func work(rounds int, queues ...queue) []map[string]cost {
	costs := make([]map[string][]cost, len(queues))
	for i := range rounds {
		for q, queue := range queues {
			if i == 0 {
				costs[q] = map[string][]cost{}
			}
			var id string
			for _, step := range steps {
				output, c := queue.measure(queue.command(step, id, i)...)
				if step == "new" {
					id = output
				}
				costs[q][step] = append(costs[q][step], c)
			}
		}
	}
	medians := make([]map[string]cost, len(queues))
	for q := range queues {
		medians[q] = map[string]cost{}
		for step, all := range costs[q] {
			medians[q][step] = median(all)
		}
	}
	return medians
}

func count(n int) string { return humanize.Comma(int64(n)) }

// tickets measures the ticket commands at three sizes. The largest also has a commit of history for each ticket.
func tickets(b *bench) {
	sizes := []int{100, b.size(10_000, 1000), b.size(100_000, 3000)}
	var queues []queue
	for i, n := range sizes {
		r, imported := b.stockedRig(n)
		target := ""
		if n == 10_000 {
			target = goal(imported.wall < 2*time.Second, "under 2 s")
		}
		b.row("import "+count(n), imported, target)
		if i == len(sizes)-1 {
			r.addHistory()
		}
		queues = append(queues, r.queue())
	}
	costs := work(b.size(31, 9), queues...)
	for _, step := range steps {
		for i, n := range sizes {
			c := costs[i][step]
			b.row(fmt.Sprintf("%s at %s", step, count(n)), c, goal(c.cpu < 10*time.Millisecond && c.peak < 25*megabyte, "under 10 ms CPU and 25 MB"))
		}
		growth := ratio(costs[2][step].cpu, costs[0][step].cpu)
		b.row(fmt.Sprintf("%s at %s tickets and commits", step, count(sizes[2])), fmt.Sprintf("%.2f times the CPU at 100", growth), goal(growth <= 1.5, "within 1.5"))
	}
}

// addHistory gives each ticket a commit of its own, which adds a blank line to its file. git fast-import
// does in seconds what that many commands would in minutes.
func (r *scratchRig) addHistory() {
	var stream strings.Builder
	from := "from " + store.Branch + "^0\n"
	state := os.DirFS(r.home.State())
	for _, path := range got(fs.Glob(state, "tickets/*/*/*.json")) {
		data := got(fs.ReadFile(state, path))
		fmt.Fprintf(&stream, "commit %s\ncommitter operator <operator@example.com> %d +0000\ndata 5\nedit\n%sM 100644 inline %s\ndata %d\n%s\n\n",
			store.Branch, time.Now().Unix(), from, path, len(data)+1, data)
		from = ""
	}
	_, _, err := r.attempt(stream.String(), "git", "-C", r.home.State(), "fast-import", "--quiet", "--depth=10")
	must(err)
	must(r.ledger().Store.Pack(r.b.ctx))
	r.run("gitrig", "ticket", "list", "--limit", "1")
}
