package tick

import "gitrig/pkg/landing"

// runLanding runs the merge train, which watches STATE and LIVE by itself.
func (t *Tick) runLanding() { landing.Run(t.ctx, t.ledger, landing.Options{Log: t.log}) }
