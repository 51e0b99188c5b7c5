package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
)

// scratchRig is a rig in dev/, on a small project in project.git, with the gate `true` and no host limits.
type scratchRig struct {
	*scratch
	home home.Rig
}

// rig makes a rig with these seats, or with the default table. It is taken down when the section ends.
func (b *bench) rig(seats ...rig.Seat) *scratchRig {
	s := b.scratch()
	r := &scratchRig{scratch: s, home: home.Rig{Name: "dev", Dir: s.path("rigs", "dev")}}
	s.sh(`git init -q project; echo hello >project/README; git -C project add -A; git -C project commit -qm start
		git clone -q --bare project project.git
		gitrig init dev --repo project.git --gate true
		echo 'limits: {host: false}' >>dev/gitrig.yaml`)
	b.cleanup(func() { _ = s.command(context.Background(), "gitrig", "down").Run() })
	if len(seats) > 0 {
		writeFile(s.path("dev", rig.SeatsFile), string(got(files.JSON(map[string]any{"seats": seats}))))
	}
	r.install()
	return r
}

// install commits and installs whatever has been written to dev/.
func (r *scratchRig) install() {
	r.sh("cd dev; gitrig seats apply; git add -A; git commit -q --allow-empty -m 'Set up'; gitrig install")
}

// ledger opens the rig's STATE in this process, to plant or count what would be slow through the binary.
func (r *scratchRig) ledger() *ledger.Ledger { return got(ledger.Open(r.home, nil)) }

// scriptedSeats returns n command seats that run a shell script for each message.
func scriptedSeats(n int, kind rig.SeatType, script string) []rig.Seat {
	seats := make([]rig.Seat, n)
	for i := range seats {
		seats[i] = rig.Seat{
			Name: fmt.Sprintf("%s-s%d", kind, i), Type: kind, Tier: rig.Standard,
			Provider: rig.Command, Command: []string{"sh", "-ec", script},
		}
	}
	return seats
}

// Scripts for seats that do the least that gets a ticket landed.
const (
	buildScript  = `[ -n "$GITRIG_TICKET" ] || exit 0; echo done >"$GITRIG_TICKET"; git add -A; git commit -qm "Do $GITRIG_TICKET"; gitrig ticket submit "$GITRIG_TICKET"`
	reviewScript = `[ -n "$GITRIG_TICKET" ] || exit 0; gitrig ticket approve "$GITRIG_TICKET"`
)

// body is a ticket's body of about 200 bytes.
func body(i int) string {
	return fmt.Sprintf("Item %d needs a small change. %s", i, strings.Repeat("Say what should differ and how to check it. ", 4))
}

// seed imports n open tickets and returns the cost of that.
func (r *scratchRig) seed(n int) cost {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "{\"title\": \"item %d\", \"body\": %q, \"priority\": %d}\n", i, body(i), i%5)
	}
	writeFile(r.path("tickets.jsonl"), lines.String())
	_, c := r.measure("gitrig", "ticket", "import", "tickets.jsonl")
	return c
}

type rigStatus struct {
	Tick  struct{ PID int32 }
	Seats []struct{ State string }
}

func (r *scratchRig) status() (status rigStatus) {
	must(json.Unmarshal([]byte(r.run("gitrig", "status", "--json")), &status))
	return status
}

// awaitIdle waits until every seat is idle.
func (r *scratchRig) awaitIdle() {
	r.b.await("idle seats", 20*time.Millisecond, 2*time.Minute, func() bool {
		for _, seat := range r.status().Seats {
			if seat.State != "idle" {
				return false
			}
		}
		return true
	})
}
