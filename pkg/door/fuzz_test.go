package door

import (
	"bytes"
	"io"
	"net"
	"testing"

	"gitrig/pkg/fault"
)

// Whatever a call holds, it arrives as one line, and the raw bytes after it arrive untouched.
func FuzzAnswerAndStream(f *testing.F) {
	f.Add("two\nlines", []byte("{\"error\": \"no\"}\n\x00\xff"), true)
	f.Add("", []byte{}, false)
	f.Fuzz(func(t *testing.T, words string, stream []byte, refused bool) {
		words = string([]rune(words)) // JSON carries only UTF-8
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			defer far.Close()
			var failure error
			if refused {
				failure = fault.Refused.Errorf("no: %s", words)
			}
			_ = NewConn(far).Answer(words, failure)
			_, _ = far.Write(stream)
		}()
		conn, got := NewConn(near), ""
		err := conn.Result(&got)
		if refused && (!fault.Is(err, fault.Refused) || err.Error() != "no: "+words) || !refused && (err != nil || got != words) {
			t.Errorf("%q arrived as %q, %v", words, got, err)
		}
		if rest, err := io.ReadAll(conn); err != nil || !bytes.Equal(rest, stream) {
			t.Errorf("%q arrived as %q, %v", stream, rest, err)
		}
	})
}
