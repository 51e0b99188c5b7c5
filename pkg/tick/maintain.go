package tick

import (
	"gitrig/pkg/door"
	"gitrig/pkg/fault"
)

func (p *pass) maintain() error { return nil }

func (t *Tick) serveMaintenance(_ string, knock door.Knock) (any, error) {
	return nil, fault.Refused.Errorf("%q is not a call that a seat may make", knock.Verb)
}
