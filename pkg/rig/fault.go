package rig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitrig/pkg/fault"
)

// Fault is one thing wrong in one of the rig's files.
type Fault struct {
	File string `json:"file"`           // relative to the rig's directory
	Line int    `json:"line,omitempty"` // 0 when the fault is the whole file's
	Text string `json:"text"`           // the cause and the remedy

	key string // the path of the value, if Text starts with one
}

func (f Fault) String() string { return f.position() + ": " + f.Text }

func (f Fault) position() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// Split returns where the fault is, down to the key, and what is wrong there.
func (f Fault) Split() (place, cause string) {
	if f.key == "" {
		return f.position(), f.Text
	}
	return f.position() + ": " + f.key, strings.TrimPrefix(f.Text, f.key+": ")
}

// Faults is all that a reader found wrong.
type Faults []Fault

// Sorted returns the faults by file and line, each once.
func (fs Faults) Sorted() Faults {
	return slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	}))
}

// String lists the faults, one a line.
func (fs Faults) String() string {
	var lines []string
	for _, f := range fs.Sorted() {
		lines = append(lines, f.String())
	}
	return strings.Join(lines, "\n")
}

// Err returns the faults as one error of kind Invalid, or nil if there are none.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	return fault.Invalid.Errorf("%s", fs.String())
}
