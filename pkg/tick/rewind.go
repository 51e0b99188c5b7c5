package tick

import "gitrig/pkg/foreman"

// rewind keeps a clock that is set back from lengthening any pause.
func (p *pass) rewind() error {
	p.books().Rewind(p.now)
	for _, s := range p.seats {
		foreman.Rewind(p.now, &s.Since, &s.LastGiven, &s.Crashes.Last, &s.Failures.Last, &s.MailFailures.Last, &s.curbing.since)
		if s.Launch != nil {
			foreman.Rewind(p.now, &s.Launch.At)
		}
	}
	return nil
}
