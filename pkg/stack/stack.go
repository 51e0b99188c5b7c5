// Package stack grows the main goroutine's stack once, before any library initialises. Import it for that effect.
//
// The runtime doubles a stack by walking every frame on it, which pages in the tables of each of those functions.
// Done deep in a library's start-up, that costs each command over 1 MB. Go initialises packages in the order of their
// paths as soon as their imports allow, so this one must import nothing.
package stack

func init() { reserve(-1) }

// reserve has a frame larger than all that a ticket command needs, and leaves its pages untouched.
//
//go:noinline
func reserve(at int) byte {
	if at < 0 {
		return 0
	}
	var frame [100 << 10]byte
	frame[at] = 1
	return frame[at/2]
}
