package sandbox

import (
	"net"
	"testing"
)

func FuzzParseTarget(f *testing.F) {
	f.Add("Example.org.", "443")
	f.Add("::ffff:127.0.0.1", "080")
	f.Fuzz(func(t *testing.T, host, port string) {
		parsed, err := parseTarget(host, port)
		if err != nil {
			return
		}
		// What is dialled must be what the rules were asked about.
		if dialled, _, err := net.SplitHostPort(parsed.String()); err != nil || dialled != parsed.host || parsed.port == 0 {
			t.Errorf("%q and %q are dialled as %q (%v)", host, port, parsed, err)
		}
	})
}
