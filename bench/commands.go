package main

import (
	"fmt"
	"strings"

	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/ticket"
)

func commandSections() []section { return []section{{"commands", commands}} }

// commandRound leaves the rig fit for another. NEW is the round's ticket, ROUND its number, and FIRST and LAST the ends of
// the chain. A line that starts with ! is a step for the shell, and is not timed.
const commandRound = `status
why LAST
log
wait FIRST
ticket list
ticket list --at 0s
ticket show LAST
ticket link LAST --after FIRST
desk builder LAST
inbox --json
landing status
gauges
may-i
digest
audit
seats list
env list
e2e list
production list
where
check
install --check
clean
ticket new Another
ticket edit NEW --priority 0
question ask NEW --text Which? --evidence None --as builder-s0
question show NEW
question withdraw NEW Settled --as builder-s0
ticket cancel NEW
ticket reopen NEW
ticket handoff NEW builder-s0
requeue
ticket claim NEW
ticket close NEW Unneeded
send --all Hello
pause
resume
landing take
landing release
gate main
landing verify
seats add builder-extra --type builder --provider command -- true
seats set builder-extra --tier heavy
seats remove builder-extra
seats apply
env create tools-ROUND
env export tools-ROUND
env delete tools-ROUND
install
token operator
drain start Measuring
drain status
drain end
backup backup.git
restore backup.git copy-ROUND --name copy-ROUND
! rm -r rigs/copy-ROUND`

// commands times the commands that no other section does, on a usual rig and on one ten times its size. In both, bodies
// are long and every ticket comes after the one before.
func commands(b *bench) {
	lines := strings.Split(commandRound, "\n")
	seats, tickets := b.size(20, 4), b.size(1000, 50)
	usual, large := timeLines(b, seats, tickets, lines), timeLines(b, 10*seats, 10*tickets, lines)
	b.row("seats and tickets", fmt.Sprintf("%d and %s, then %d and %s", seats, count(tickets), 10*seats, count(10*tickets)), "")
	for i, line := range lines {
		if line[0] == '!' {
			continue
		}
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
	r.sh("git init -q --bare backup.git")
	runs := make([][]cost, len(lines))
	for round := range b.size(5, 2) {
		var filed string
		for i, line := range lines {
			line = strings.NewReplacer("FIRST", chain[0], "LAST", chain[tickets-1], "NEW", filed, "ROUND", fmt.Sprint(round)).Replace(line)
			argv := strings.Fields("gitrig " + line)
			if script, untimed := strings.CutPrefix(line, "!"); untimed {
				argv = []string{"sh", "-ec", script}
			}
			output, c := r.measure(argv...)
			if runs[i] = append(runs[i], c); strings.HasPrefix(line, "ticket new") {
				filed = output
			}
		}
	}
	costs := make([]cost, len(lines))
	for i := range lines {
		costs[i] = median(runs[i])
	}
	return costs
}
