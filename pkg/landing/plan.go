package landing

import (
	"slices"
	"strings"
)

// finding is what is known of one commit of a stack.
type finding int

const (
	untested finding = iota
	green
	suspect // it failed, but that may have been chance
	red     // it failed again, with no other gate beside it
)

type action int

const (
	runGates action = iota
	landUpTo
	returnFirst
	pauseForRepair
)

// step is what to do next with a stack. A position counts the tickets on top of the target.
type step struct {
	action    action
	positions []int
}

// plan chooses the next step from the findings for the target, at position 0, and for each longer stack on it.
// It may ask for up to lanes gates at once.
//
// Only prefixes of the stack are ever gated, so each pass can land at once, and a ticket that fails only together
// with an earlier one is found like any other: it is the first whose prefix fails.
func plan(found []finding, lanes int) step {
	for position := len(found) - 1; position > 0; position-- {
		if found[position] == green {
			return step{landUpTo, []int{position}}
		}
	}
	failing := 1 + slices.IndexFunc(found[1:], func(f finding) bool { return f != untested })
	switch {
	case failing == 0:
		return step{runGates, []int{len(found) - 1}}
	case failing > 1:
		return step{runGates, splits(failing, lanes)}
	case found[0] == red:
		return step{action: pauseForRepair}
	case found[0] != green:
		return step{runGates, []int{0}}
	case found[1] == suspect:
		return step{runGates, []int{1}}
	}
	return step{action: returnFirst}
}

// splits returns up to lanes positions that cut a failing stack into even parts.
func splits(length, lanes int) []int {
	parts := min(lanes+1, length)
	positions := make([]int, 0, parts-1)
	for i := 1; i < parts; i++ {
		positions = append(positions, length*i/parts)
	}
	return positions
}

// outcomes has one mark for each of the latest tickets to leave the train, oldest first.
type outcomes string

const (
	landedMark   = "."
	returnedMark = "x"
	// horizon is both the number of outcomes that count and the number of good ones that are presumed before them.
	horizon = 32
)

func (o outcomes) with(mark string) outcomes {
	o += outcomes(mark)
	return o[max(0, len(o)-horizon):]
}

// limit is the size of batch that is expected to hold one bad ticket. A longer one is nearly sure to fail, and
// the run that shows it tells nothing.
func (o outcomes) limit(most int) int {
	if bad := strings.Count(string(o), returnedMark); bad > 0 {
		return min(most, (len(o)+horizon)/bad)
	}
	return most
}
