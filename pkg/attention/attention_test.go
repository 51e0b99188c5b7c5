package attention

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestReachAndCyclesAgreeWithSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 150).Draw(t, "nodes")
		g, pick := &graph{nodes: make([]node, size)}, rapid.Int32Range(0, int32(size-1))
		for range rapid.IntRange(0, 2*size).Draw(t, "links") {
			g.link(pick.Draw(t, "from"), pick.Draw(t, "to"))
		}
		order, group := g.components()
		reached := make([][]int32, size)
		for i, count := range g.reach(order, order, group) {
			source := order[i]
			g.spread([]int32{source}, func(at, _ int32) { reached[source] = append(reached[source], at) })
			if count != len(reached[source]) {
				t.Fatalf("node %d holds up %d, counted %d", source, len(reached[source]), count)
			}
		}
		for a := range int32(size) {
			for b := range a {
				if mutual := slices.Contains(reached[a], b) && slices.Contains(reached[b], a); mutual != (group[a] == group[b]) {
					t.Fatalf("%d and %d wait for each other: %t, but have groups %d and %d", a, b, mutual, group[a], group[b])
				}
			}
		}
	})
}

func TestParseUntil(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2030, 1, 7, 10, 0, 0, 0, zone) // a Monday
	for when, want := range map[string]string{
		"90m": "2030-01-07 11:30", " 3D ": "2030-01-10 10:00", "1w": "2030-01-14 10:00",
		"17:30": "2030-01-07 17:30", "9:30": "2030-01-08 09:30", "Tomorrow": "2030-01-08 09:00", "today 12:00": "2030-01-07 12:00",
		"monday": "2030-01-14 09:00", "fri  14:00": "2030-01-11 14:00", "2030-02-01": "2030-02-01 09:00", "2030-02-01 06:15": "2030-02-01 06:15",
		"": "", "soon": "", "-1h": "", "0d": "", "today": "", "25:00": "", "2029-01-01": "", "2030-02-30": "", "999999w": "",
	} {
		until, err := ParseUntil(when, now)
		got := until.In(zone).Format("2006-01-02 15:04")
		if err != nil {
			got = ""
		}
		if got != want {
			t.Errorf("%q: got %q (%v), want %q", when, got, err, want)
		}
	}
}

func FuzzParseUntil(f *testing.F) {
	for _, seed := range []string{"90m", "3d", "friday 14:00", "2030-02-01 06:15", "9223372036s"} {
		f.Add(seed, uint32(0))
	}
	f.Fuzz(func(t *testing.T, when string, later uint32) {
		now := time.Date(2030, 1, 7, 10, 0, int(later>>6), 0, time.FixedZone("west", -7*3600))
		until, err := ParseUntil(when, now)
		if err == nil && (!until.After(now) || until.Sub(now) > MaxDeferral) {
			t.Errorf("%q at %s gave %s", when, now, until)
		}
		if spaced, _ := ParseUntil(" "+when+"\r\n", now); !spaced.Equal(until) {
			t.Errorf("%q gave %s, and with space around it %s", when, until, spaced)
		}
	})
}
