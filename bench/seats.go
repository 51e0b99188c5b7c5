package main

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"

	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
)

// told measures from the start of `ticket new` until an idle seat's program runs, with its clone ready.
func told(b *bench) {
	fifo := b.scratch().path("told")
	must(unix.Mkfifo(fifo, 0o600))
	pipe := got(os.OpenFile(fifo, os.O_RDWR, 0))
	defer pipe.Close()
	script := fmt.Sprintf(`[ -n "$GITRIG_TICKET" ] || exit 0; echo "$GITRIG_TICKET" >'%s'; gitrig ticket close "$GITRIG_TICKET" 'No change is needed.'`, fifo)
	r := b.rig(append(scriptedSeats(1, rig.Builder, script), scriptedSeats(1, rig.Reviewer, reviewScript)...)...)
	r.run("gitrig", "up")
	lines := bufio.NewReader(pipe)
	c := repeat(b.size(21, 5), func(i int) cost {
		r.awaitIdle()
		timeout := time.AfterFunc(time.Minute, func() { _, _ = pipe.WriteString("\n") })
		defer timeout.Stop()
		start := time.Now()
		id := strings.TrimSpace(string(got(r.command(b.ctx, "gitrig", "ticket", "new", fmt.Sprint("item ", i)).Output())))
		if line := got(lines.ReadString('\n')); line != id+"\n" {
			must(fmt.Errorf("the seat was not told of %s", id))
		}
		wall := time.Since(start)
		r.run("gitrig", "wait", id, "--timeout", "60s")
		return cost{wall: wall}
	})
	b.row("from ticket new to an idle seat being told", brief(c.wall), goal(c.wall < 100*time.Millisecond, "under 100 ms"))
}

func cpuSpent(p *process.Process) time.Duration {
	times := got(p.Times())
	return time.Duration((times.User + times.System) * float64(time.Second))
}

// idle measures starting 48 seats, and what they cost with nothing to do.
func idle(b *bench) {
	n := b.size(48, 8)
	const script = `echo >>"$HOME/messages"`
	r := b.rig(append(scriptedSeats(n/2, rig.Builder, script), scriptedSeats(n/2, rig.Reviewer, script)...)...)
	start := time.Now()
	r.run("gitrig", "up")
	r.awaitIdle()
	up := time.Since(start)
	b.row(fmt.Sprintf("first up, until %d seats are idle", n), brief(up), goal(up < 3*time.Second, "under 3 s"))

	time.Sleep(time.Duration(b.size(5, 1)) * time.Second)
	tick, state := got(process.NewProcess(r.status().Tick.PID)), r.ledger().Store
	commit, spent := got(state.View()).Commit(), cpuSpent(tick)
	span := time.Duration(b.size(60, 5)) * time.Second
	select {
	case <-time.After(span):
	case <-b.ctx.Done():
		must(b.ctx.Err())
	}
	share, resident := 100*ratio(cpuSpent(tick)-spent, span), float64(got(tick.MemoryInfo()).RSS)/megabyte
	b.row(fmt.Sprintf("the tick, idle for %s", span), fmt.Sprintf("%.2f%% of a core, %.0f MB", share, resident), goal(share < 0.5 && resident < 40, "under 0.5%% and 40 MB"))
	commits := r.run("git", "-C", r.home.State(), "rev-list", "--count", commit+"..")
	messages, _ := os.ReadFile(r.path("home", "messages"))
	b.row("meanwhile", fmt.Sprintf("%s commits, %d messages", commits, len(messages)), goal(commits == "0" && len(messages) == 0, "none"))
	_, down := r.measure("gitrig", "down")
	b.row("down", brief(down.wall), "")
}

// throughput lets many seats work through a backlog, and reads from the journal where the time went.
func throughput(b *bench) {
	seats, n := b.size(200, 8), b.size(2000, 40)
	r := b.rig(append(scriptedSeats(seats*3/4, rig.Builder, buildScript), scriptedSeats(seats/4, rig.Reviewer, reviewScript)...)...)
	r.run("gitrig", "up")
	r.awaitIdle()
	tick := got(process.NewProcess(r.status().Tick.PID))
	start, spent := time.Now(), cpuSpent(tick)
	r.seed(n)
	r.run("gitrig", "wait", "--timeout", fmt.Sprintf("%dm", b.size(45, 3)))
	elapsed := time.Since(start)
	landed := len(strings.Fields(r.run("git", "-C", "project.git", "ls-tree", "--name-only", "main"))) - 1 // the README
	view := got(r.ledger().View())
	b.row(fmt.Sprintf("%d seats, %s tickets", seats, count(n)), fmt.Sprintf("%d landed, %.0f a minute", landed, float64(landed)/elapsed.Minutes()),
		goal(landed == n && got(view.Count(ledger.Done)) == n, "all land"))
	b.row("the tick's own share", fmt.Sprintf("%s CPU a ticket, %.0f MB", brief((cpuSpent(tick)-spent)/time.Duration(n)), float64(got(tick.MemoryInfo()).RSS)/megabyte), "")

	entered, stays := map[string]time.Time{}, map[string][]time.Duration{}
	for entry, err := range view.EntriesAfter(0) {
		must(err)
		if entry.From != "" {
			stays[entry.From] = append(stays[entry.From], entry.Time.Sub(entered[entry.Ticket]))
		}
		if entry.To != "" {
			entered[entry.Ticket] = entry.Time
		}
	}
	for _, state := range slices.Sorted(maps.Keys(stays)) {
		b.row("a ticket's stay in "+state, fmt.Sprintf("%s, p99 %s", brief(percentile(stays[state], 50)), brief(percentile(stays[state], 99))), "")
	}
}
