package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"gitrig/pkg/ledger"
)

// contention is how a crowd of writers fared.
type contention struct {
	perSecond float64
	p99       time.Duration
	refused   int
}

func (c contention) String() string {
	return fmt.Sprintf("%.1f writes a second, p99 %s, %d refused", c.perSecond, brief(c.p99), c.refused)
}

// crowd lets writers file items without pause, each in a new process.
func crowd(q queue, writers, each int) (result contention) {
	var mu sync.Mutex
	var waits []time.Duration
	var group sync.WaitGroup
	start := time.Now()
	for w := range writers {
		group.Go(func() {
			for i := range each {
				// Started directly, as a second process for each would take CPU from the writers.
				cmd := q.scratch.command(q.b.ctx, slices.Concat(q.wrap, q.command("new", "", 1000+w*each+i))...)
				began := time.Now()
				err := cmd.Run()
				wait := time.Since(began)
				mu.Lock()
				if waits = append(waits, wait); err != nil {
					result.refused++
				}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	result.perSecond, result.p99 = float64(len(waits)-result.refused)/time.Since(start).Seconds(), percentile(waits, 99)
	return result
}

// writers measures the most that one STATE takes.
func writers(b *bench) {
	want := b.size(10_000, 100)
	r, _ := b.stockedRig(want)
	for _, n := range []int{1, 8, 50} {
		each := b.size(1000, 100) / n
		result, target := crowd(r.queue(), n, each), ""
		if want += n*each - result.refused; n == 50 {
			target = goal(result.p99 < time.Second/2 && result.refused == 0, "p99 under 0.5 s")
		}
		b.row(fmt.Sprintf("%d at once", n), result, target)
	}
	if have := got(got(r.ledger().View()).Count(ledger.Every...)); have != want {
		must(fmt.Errorf("%d tickets were acknowledged and %d are stored", want, have))
	}
}
