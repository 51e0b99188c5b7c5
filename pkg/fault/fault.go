// Package fault sorts errors into the kinds that exit codes and HTTP statuses report.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what a caller can do about an error.
type Kind int

// The kinds of error. An error that carries no kind counts as Failed.
const (
	Failed   Kind = iota // the work was tried and went wrong
	Invalid              // wrong usage or invalid input
	NotFound             // the input names nothing that exists
	NotYet               // the same call can succeed later
	Refused              // a rule forbids it, and nothing changed
)

// ExitCode is the process status that scripts rely on.
func (k Kind) ExitCode() int {
	switch k {
	case Invalid, NotFound:
		return 2
	case NotYet:
		return 3
	case Refused:
		return 4
	default:
		return 1
	}
}

// Errorf formats an error of this kind. The message names the input, the cause and the remedy.
func (k Kind) Errorf(format string, args ...any) error {
	return &kindError{kind: k, err: fmt.Errorf(format, args...)}
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*kindError](err); ok {
		return e.kind
	}
	return Failed
}

// Is reports whether err is an error of the given kind.
func Is(err error, kind Kind) bool { return err != nil && KindOf(err) == kind }

type kindError struct {
	kind Kind
	err  error
}

func (e *kindError) Error() string { return e.err.Error() }
func (e *kindError) Unwrap() error { return e.err }
