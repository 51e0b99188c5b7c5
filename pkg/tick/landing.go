package tick

import (
	"gitrig/pkg/cluster"
	"gitrig/pkg/landing"
)

// runLanding runs the merge train, which watches STATE and LIVE by itself.
func (t *Tick) runLanding() {
	landing.Run(t.ctx, t.ledger, landing.Options{Runner: cluster.Runner{Home: t.home}, Log: t.log})
}
