package provider

import "time"

// Response is one reply of a model, as a transcript records it. It may be recorded again, in any file of
// the seat's and with partial counts, so a reader keeps each ID once, at its largest.
type Response struct {
	ID string
	At time.Time
	// Tokens counts input that was not read from cache, and output.
	Tokens int64
}

// Cursor is what a transcript's earlier lines say about the next. It starts as the zero value.
type Cursor struct {
	Turn  string
	Total int64
}
