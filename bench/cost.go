package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// cost is what one run of a program took, with its children.
type cost struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
}

const megabyte = 1e6

func (c cost) String() string {
	return fmt.Sprintf("%s CPU, %s wall, %.0f MB", brief(c.cpu), brief(c.wall), float64(c.peak)/megabyte)
}

// brief writes a duration to about three digits.
func brief(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d >= 100*time.Millisecond:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func ratio[T time.Duration | int64](a, b T) float64 { return float64(a) / float64(b) }

// percentile returns the value that p in 100 are at or below.
func percentile[T cmp.Ordered](values []T, p int) T {
	return slices.Sorted(slices.Values(values))[max(0, (len(values)*p+99)/100-1)]
}

// median takes each part of the costs by itself.
func median(costs []cost) cost {
	var walls, cpus []time.Duration
	var peaks []int64
	for _, c := range costs {
		walls, cpus, peaks = append(walls, c.wall), append(cpus, c.cpu), append(peaks, c.peak)
	}
	return cost{percentile(walls, 50), percentile(cpus, 50), percentile(peaks, 50)}
}

// repeat returns the median cost of n runs.
func repeat(n int, run func(i int) cost) cost {
	costs := make([]cost, n)
	for i := range costs {
		costs[i] = run(i)
	}
	return median(costs)
}
