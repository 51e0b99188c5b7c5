//go:build real

package soak_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"gitrig/testscripts/harness"
)

// A builder fails again and again on a full disk, and is then killed once. None of that parks its ticket.
func TestFullDiskIsNotCharged(t *testing.T) {
	t.Parallel()
	isolated(t, func(s *storm) {
		s.sh(`mv seat.sh calm.sh; printf '%s\n' "$1" >seat.sh
			fallocate -l $(($(df -k --output=avail rigs | tail -n 1) - 12000))K rigs/filler; sh "$PWD/writer.sh" 1 builder-a plain shop`, `top=$(dirname "$0")
			if [ -n "$GITRIG_TICKET" ]; then
				[ ! -e "$top/rigs/filler" ] || { echo failed >>"$top/log"; exit 1; }
				! mkdir "$top/killed" || kill -9 $$
			fi
			. "$top/calm.sh"`)
		// A check freezes the rig, so the wait for each failure reads the log alone.
		for failures := 1; failures <= 5; failures++ {
			if !eventually(harness.Patience, func() bool {
				s.moveClock(time.Second)
				log, _ := os.ReadFile(s.path("log"))
				return strings.Count(string(log), "failed\n") >= failures
			}) {
				s.t.Fatal("the ticket is not tried again")
			}
			s.check()
		}
		s.sh("rm rigs/filler")
		s.report(s.settle().unfulfilled())
		s.sh("test -d killed")
	})
}
