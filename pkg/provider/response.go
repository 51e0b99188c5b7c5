package provider

import "time"

// Response is one reply of a model, as a transcript records it. It may be recorded again, in any file of
// the seat's and with partial counts, so a reader keeps each ID once, at its largest.
type Response struct {
	ID string
	At time.Time
	// Tokens is its use, as [Tokens] weighs it.
	Tokens int64
}

// Tokens is the one measure of use: input and output, with the input that was read from cache at a tenth, as it is priced.
func Tokens(uncached, cached, output int64) int64 { return uncached + cached/10 + output }

// Cursor is what a transcript's earlier lines say about the next. It starts as the zero value.
type Cursor struct {
	Turn  string
	Total int64
}
