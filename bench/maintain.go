package main

import (
	"fmt"
	"time"

	"gitrig/pkg/rig"
)

func maintainSections() []section { return []section{{"retool", retool}} }

// retool measures the drain and the retool of a rig of 48 seats.
func retool(b *bench) {
	n := b.size(48, 8)
	r := b.rig(append(scriptedSeats(n/2, rig.Builder, buildScript), scriptedSeats(n/2, rig.Reviewer, reviewScript)...)...)
	r.run("gitrig", "up")
	r.run("gitrig", "drain", "start", "measuring")
	b.await("the drain", 50*time.Millisecond, time.Minute, func() bool {
		_, _, err := r.attempt("", "gitrig", "drain", "status")
		return err == nil
	})
	status := r.typical("gitrig", "drain", "status")
	b.row(fmt.Sprintf("drain status, %d clones", n), brief(status.wall), goal(status.wall < time.Second, "under 1 s"))
	r.sh("cd dev; echo '- Be brief.' >>CULTURE.md; git commit -qam 'Ask for brevity'")
	_, whole := r.measure("gitrig", "retool")
	b.row(fmt.Sprintf("retool, %d seats", n), brief(whole.wall), goal(whole.wall < 10*time.Second, "under 10 s"))
}
