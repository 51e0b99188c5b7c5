package audit

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"time"
)

// Interval is the time between the tick's passes.
const Interval = 5 * time.Minute

// Stale is the longest silence that is not a gap, and the age at which a reading stops being current.
const Stale = 3 * Interval

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// grain is one resolution at which samples are kept. Days are UTC's, and weeks start on Monday.
type grain struct{ length, kept time.Duration }

var grains = []grain{{Interval, 2 * day}, {time.Hour, 32 * day}, {day, 400 * day}, {week, math.MaxInt64}}

func (g grain) keeps(start, now time.Time) bool {
	return g.kept == math.MaxInt64 || now.Sub(start) <= g.kept
}

type series struct{ name, label string }

type cell struct {
	series
	grain time.Duration
	start int64
}

// tally is some observations of one series.
type tally struct {
	count int64
	sum   float64
	// added and withdrawn are the values themselves, for a Spread.
	added, withdrawn []float64
}

// batch gathers a pass's observations, so that each row is written once.
type batch struct {
	now    time.Time
	cells  map[cell]*tally
	levels map[series]level
}

type level struct {
	value float64
	at    time.Time
}

func (b *batch) update(s series, at time.Time, change func(*tally)) {
	for _, g := range grains {
		start := at.Truncate(g.length)
		if !g.keeps(start, b.now) {
			continue
		}
		c := cell{s, g.length, start.UnixMilli()}
		if b.cells[c] == nil {
			b.cells[c] = &tally{}
		}
		change(b.cells[c])
	}
}

// observe records a value of a number.
func (b *batch) observe(name, label string, at time.Time, value float64) {
	d, _ := Define(name)
	b.update(series{name, label}, at, func(t *tally) {
		t.count, t.sum = t.count+1, t.sum+value
		if d.Kind == Spread {
			t.added = append(t.added, value)
		}
	})
}

// withdraw takes back an observation of a Spread.
func (b *batch) withdraw(name string, at time.Time, value float64) {
	b.update(series{name, ""}, at, func(t *tally) {
		t.count, t.sum, t.withdrawn = t.count-1, t.sum-value, append(t.withdrawn, value)
	})
}

// read records a level that holds now, though it may have been read earlier.
func (b *batch) read(name, label string, l level) {
	b.observe(name, label, b.now, l.value)
	b.levels[series{name, label}] = l
}

func (b *batch) flush(s *session) {
	for c, t := range b.cells {
		key := []any{int64(c.grain.Seconds()), c.start, c.name, c.label}
		var spread any
		if len(t.added) > 0 {
			var stored []byte
			s.one("SELECT spread FROM samples WHERE grain = ? AND start = ? AND name = ? AND label = ?", key, &stored)
			spread = []byte(sorted(stored).with(t.added, t.withdrawn))
		}
		s.exec(`INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
			SET count = count + excluded.count, sum = sum + excluded.sum, spread = excluded.spread`, append(key, t.count, t.sum, spread)...)
	}
	for key, l := range b.levels {
		s.exec("INSERT OR REPLACE INTO levels VALUES (?, ?, ?, ?)", key.name, key.label, l.value, l.at.UnixMilli())
	}
	clear(b.cells)
	clear(b.levels)
}

// rollUp drops the fine samples that have grown old. The coarser grains already hold them.
func rollUp(s *session, now time.Time) {
	for _, g := range grains[:len(grains)-1] {
		s.exec("DELETE FROM samples WHERE grain = ? AND start < ?", int64(g.length.Seconds()), now.Add(-g.kept).UnixMilli())
	}
}

// sorted is a stored spread: values that are not negative, in order. Such floats sort as their bits do.
type sorted []byte

const floatSize = 8

func (s sorted) len() int          { return len(s) / floatSize }
func (s sorted) bits(i int) uint64 { return binary.LittleEndian.Uint64(s[i*floatSize:]) }

func (s sorted) with(added, withdrawn []float64) sorted {
	values := slices.Clone(added)
	for i := range s.len() {
		values = append(values, math.Float64frombits(s.bits(i)))
	}
	slices.Sort(values)
	for _, value := range withdrawn {
		if i, found := slices.BinarySearch(values, value); found {
			values = slices.Delete(values, i, i+1)
		}
	}
	next := make(sorted, 0, len(values)*floatSize)
	for _, value := range values {
		next = binary.LittleEndian.AppendUint64(next, math.Float64bits(value))
	}
	return next
}

// ranked returns the value of the given rank, from 1, among all the lists. It bisects on the value
// instead of merging them, so a year's percentile is exact and costs next to nothing.
func ranked(lists []sorted, rank int) float64 {
	if len(lists) == 1 {
		return math.Float64frombits(lists[0].bits(rank - 1))
	}
	low, high := uint64(0), math.Float64bits(math.MaxFloat64)
	for low < high {
		middle, atMost := low+(high-low)/2, 0
		for _, list := range lists {
			atMost += sort.Search(list.len(), func(i int) bool { return list.bits(i) > middle })
		}
		if atMost >= rank {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return math.Float64frombits(low)
}

// percentiles returns the median, and the smallest value that at least nine in ten do not exceed.
func percentiles(lists []sorted) (median, p90 *float64) {
	n := 0
	for _, list := range lists {
		n += list.len()
	}
	if n == 0 {
		return nil, nil
	}
	return new((ranked(lists, (n+1)/2) + ranked(lists, n/2+1)) / 2), new(ranked(lists, (9*n+9)/10))
}
