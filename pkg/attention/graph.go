package attention

import (
	"math/bits"
	"slices"

	"gitrig/pkg/ledger"
	"gitrig/pkg/ticket"
)

// graph says what waits for what. Its nodes are the unfinished tickets, the ended or missing ones that they
// wait for, and the conditions that stop them.
type graph struct {
	nodes []node
	byID  map[string]int32
	links int
}

type node struct {
	id      string // empty for a condition
	queue   ledger.Queue
	row     ledger.Row // nil unless it is unfinished
	holds   []int32    // the nodes that wait for this one
	stopped bool       // it waits for some node itself
}

func readGraph(view ledger.View) (*graph, error) {
	// The rows are counted first, since growing the map and the nodes would cost as much as filling them.
	rows, count := map[ledger.Queue][]ledger.Row{}, 0
	for _, queue := range ledger.Unfinished {
		var err error
		if rows[queue], err = view.Rows(queue); err != nil {
			return nil, err
		}
		count += len(rows[queue])
	}
	const others = 64 // room for conditions and ended prerequisites
	g := &graph{byID: make(map[string]int32, count), nodes: make([]node, 0, count+others)}
	for _, queue := range ledger.Unfinished {
		for _, row := range rows[queue] {
			at := g.ticketNode(row.ID())
			g.nodes[at].queue, g.nodes[at].row = queue, row
			if queue != ledger.Blocked && queue != ledger.Parked {
				continue
			}
			for id := range row.Waiting() {
				g.link(g.ticketNode(id), at)
			}
		}
	}
	return g, nil
}

func (g *graph) ticketNode(id []byte) int32 {
	at, known := g.byID[string(id)]
	if !known {
		at = g.add(node{id: string(id)})
		g.byID[g.nodes[at].id] = at
	}
	return at
}

func (g *graph) add(n node) int32 {
	g.nodes = append(g.nodes, n)
	return int32(len(g.nodes) - 1)
}

func (g *graph) link(from, to int32) {
	g.nodes[from].holds = append(g.nodes[from].holds, to)
	g.nodes[to].stopped = true
	g.links++
}

func (g *graph) summary(at int32) ticket.Summary {
	summary := g.nodes[at].row.Summary()
	summary.ID = g.nodes[at].id // which is all that is known of one with no row
	return summary
}

// components groups the nodes that wait for each other, by Tarjan's method. order lists every node, each group
// together and after all that it holds up; group gives each node the first node of its group.
func (g *graph) components() (order, group []int32) {
	const none = -1
	group = slices.Repeat([]int32{none}, len(g.nodes))
	low := make([]int32, len(g.nodes))
	var stack []int32
	var visits int32
	var visit func(at int32)
	visit = func(at int32) {
		visits++
		number, depth := visits, len(stack)
		low[at], stack = number, append(stack, at)
		for _, next := range g.nodes[at].holds {
			if low[next] == 0 {
				visit(next)
			}
			if group[next] == none {
				low[at] = min(low[at], low[next])
			}
		}
		if low[at] == number {
			for _, member := range stack[depth:] {
				group[member] = at
			}
			order, stack = append(order, stack[depth:]...), stack[:depth]
		}
	}
	for at := range g.nodes {
		if low[at] == 0 {
			visit(int32(at))
		}
	}
	return order, group
}

// reach counts for each source the other nodes that wait for it, however indirectly. A search from each source
// would cost sources times links, so one sweep carries 64 of them as the bits of a word.
func (g *graph) reach(sources, order, group []int32) []int {
	// The sweep runs many times, so it gets the links in one array, between nodes numbered in its own order.
	// The nodes of a group follow each other and share the number of the first.
	last := int32(len(order) - 1)
	number := make([]int32, len(order))
	for i, at := range order {
		number[group[at]] = last - int32(i)
	}
	type step struct{ from, end int32 }
	steps, targets := make([]step, 0, len(order)), make([]int32, 0, g.links)
	for _, at := range slices.Backward(order) {
		for _, next := range g.nodes[at].holds {
			targets = append(targets, number[group[next]])
		}
		steps = append(steps, step{number[group[at]], int32(len(targets))})
	}
	counts := make([]int, 0, len(sources))
	carried := make([]uint64, len(g.nodes))
	for batch := range slices.Chunk(sources, 64) {
		clear(carried)
		for bit, source := range batch {
			carried[number[group[source]]] |= 1 << bit
		}
		var digits [32]uint64 // digits[k] holds binary digit k of each source's count
		start := int32(0)
		for _, step := range steps {
			word, held := carried[step.from], targets[start:step.end]
			if start = step.end; word == 0 {
				continue
			}
			for _, next := range held {
				carried[next] |= word
			}
			for k := 0; word != 0; k++ {
				digits[k], word = digits[k]^word, digits[k]&word
			}
		}
		for bit := range batch {
			count := -1 // not the source itself
			for k := range bits.Len(uint(len(g.nodes))) {
				count += int(digits[k]>>bit&1) << k
			}
			counts = append(counts, count)
		}
	}
	return counts
}

// spread calls visit for each node that the starts lead to, nearest first, with the node that it waits for.
func (g *graph) spread(starts []int32, visit func(at, via int32)) {
	seen := make([]bool, len(g.nodes))
	for _, at := range starts {
		seen[at] = true
	}
	for next := slices.Clone(starts); len(next) > 0; next = next[1:] {
		for _, at := range g.nodes[next[0]].holds {
			if !seen[at] {
				seen[at], next = true, append(next, at)
				visit(at, next[0])
			}
		}
	}
}
