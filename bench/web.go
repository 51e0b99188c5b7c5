package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gitrig/pkg/audit"
	"gitrig/pkg/clock"
	"gitrig/pkg/ledger"
	"gitrig/pkg/page"
	"gitrig/pkg/rig"
	"gitrig/testscripts/history"
)

func webSections() []section { return []section{{"numbers", benchNumbers}} }

// benchNumbers plants a year in which 48 seats land 100,000 tickets, with the passes that give it samples of every grain.
func benchNumbers(b *bench) {
	const day = 24 * time.Hour
	r := b.rig(scriptedSeats(1, rig.Builder, buildScript)...)
	state, end, tickets := r.ledger(), clock.Now().Add(-audit.Interval), b.size(100_000, 5_000)
	start := end.Add(-365 * day)
	plan := history.Plan(state, 1, start, end, tickets, 24)
	for at := start; at.Before(end); {
		step := day
		if left := end.Sub(at); left <= 3*time.Hour {
			step = audit.Interval
		} else if left <= 7*day {
			step = time.Hour
		}
		at = at.Add(step)
		must(b.ctx.Err())
		must(plan.PlantUntil(at))
		must(history.PassAt(state, at))
		must(state.Store.Upkeep(b.ctx))
	}

	pass := func(with string) {
		took := repeat(b.size(15, 5), func(int) cost {
			r.run("gitrig", "ticket", "new", "One more")
			_, c := r.measure("gitrig", "audit", "--quiet")
			return c
		})
		b.row("a pass, after a year and "+humanize.Comma(int64(tickets))+" landed tickets"+with, took, goal(took.wall < 200*time.Millisecond, "under 200 ms"))
	}
	pass("")

	r.run("gitrig", "up")
	address, _ := page.Running(r.home)
	bearer := "Bearer " + strings.TrimSpace(r.run("gitrig", "token", rig.Operator))
	landed := got(ledger.Collect(got(state.View()).Tickets(ledger.Done), 1))[0].ID
	timePage := func(path, with string) {
		took := repeat(b.size(15, 5), func(int) cost {
			request := got(http.NewRequestWithContext(b.ctx, http.MethodGet, address+path, nil))
			request.Header.Set("Authorization", bearer)
			started := time.Now()
			response, err := http.DefaultClient.Do(request)
			must(err)
			defer response.Body.Close()
			if body := got(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
				must(fmt.Errorf("%s: %s: %.500s", path, response.Status, body))
			}
			return cost{wall: time.Since(started)}
		}).wall
		b.row("the page "+strings.Replace(path, landed, "ID", 1)+with, brief(took), goal(took < 100*time.Millisecond, "under 100 ms"))
	}
	for _, path := range []string{"/numbers?range=24h", "/numbers?range=7d", "/numbers?range=30d", "/numbers?range=1y", "/metrics",
		"/board", "/activity", "/tickets?queue=done", "/tickets/" + landed, "/settings/environments"} {
		timePage(path, "")
	}

	r.run("gitrig", "pause")
	r.seed(tickets)
	pass(", and as many open")
	timePage("/board", ", with as many open")
}
