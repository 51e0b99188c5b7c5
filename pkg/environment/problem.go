package environment

import (
	"errors"
	"fmt"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/text"
)

// Problem is one invalid value, placed so that a form can show it beside the entry.
type Problem struct {
	Field      string `json:"field"`           // the JSON key
	Entry      string `json:"entry,omitempty"` // the offending entry of a list, as typed but trimmed
	Cause      string `json:"cause"`
	Suggestion string `json:"suggestion"`
}

func (p Problem) Error() string { return p.Field + ": " + p.withoutField() }

func (p Problem) withoutField() string {
	if p.Entry == "" {
		return p.Cause + "; " + p.Suggestion
	}
	return fmt.Sprintf("`%s`: %s; %s", text.Line(text.Clip(p.Entry, 2*MaxSpec)), p.Cause, p.Suggestion)
}

// Problems is all that is wrong with one input. It comes inside a fault.Invalid error.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// ProblemsOf returns the invalid values that err reports, if any.
func ProblemsOf(err error) Problems {
	problems, _ := errors.AsType[Problems](err)
	return problems
}

func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	return fault.Invalid.Errorf("%w", ps)
}

// add records a problem, if there is one, under its field.
func (ps *Problems) add(field, entry string, p *Problem) {
	if p != nil {
		*ps = append(*ps, Problem{Field: field, Entry: entry, Cause: p.Cause, Suggestion: p.Suggestion})
	}
}

func refuse(cause, suggestion string, args ...any) *Problem {
	return &Problem{Cause: cause, Suggestion: fmt.Sprintf(suggestion, args...)}
}
