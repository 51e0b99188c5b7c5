package main

import (
	"fmt"
	"strings"

	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

func commandSections() []section { return []section{{"commands", commands}} }

// commands times every command that reads, on a usual rig and on one ten times its size. In both, bodies are long
// and every ticket comes after the one before.
func commands(b *bench) {
	lines := []string{
		"status", "why LAST", "log", "wait FIRST", "ticket list", "ticket show LAST", "ticket link LAST --after FIRST", "desk builder LAST",
		"inbox --json", "landing status", "gauges", "may-i", "digest", "audit", "seats list", "env list", "e2e list", "check", "install --check", "clean",
	}
	seats, tickets := b.size(20, 4), b.size(1000, 50)
	usual, large := timeLines(b, seats, tickets, lines), timeLines(b, 10*seats, 10*tickets, lines)
	b.row("seats and tickets", fmt.Sprintf("%d and %s, then %d and %s", seats, count(tickets), 10*seats, count(10*tickets)), "")
	for i, line := range lines {
		growth := ratio(large[i].cpu, usual[i].cpu)
		b.row(line, fmt.Sprintf("%s CPU, then %s", brief(usual[i].cpu), brief(large[i].cpu)), goal(growth <= 10, "at most 10 times"))
	}
}

func timeLines(b *bench, seats, tickets int, lines []string) []cost {
	r := b.rig(append(scriptedSeats(seats/2, rig.Builder, buildScript), scriptedSeats(seats/2, rig.Reviewer, reviewScript)...)...)
	var chain []string
	must(r.ledger().Update(ledger.Operator, func(c *ledger.Change) error {
		for i := range tickets {
			t, _, err := c.File(ticket.Draft{Title: fmt.Sprint("item ", i), Body: strings.Repeat(body(i), 20), After: chain[max(0, i-1):]})
			if err != nil {
				return err
			}
			chain = append(chain, t.ID)
		}
		return nil
	}))
	r.run("gitrig", "ticket", "close", chain[0], "No change is needed.")
	ids := strings.NewReplacer("FIRST", chain[0], "LAST", chain[tickets-1])
	costs := make([]cost, len(lines))
	for i, line := range lines {
		costs[i] = r.typical(append([]string{"gitrig"}, strings.Fields(ids.Replace(line))...)...)
	}
	return costs
}
