package store

import (
	"bytes"
	"testing"
)

func FuzzRedoRecord(f *testing.F) {
	f.Add(append(make([]byte, 3*idSize), 0, 0, 0, 2, 'o', 'k'))
	f.Add(append(make([]byte, 3*idSize), 255, 255, 255, 255))
	f.Fuzz(func(t *testing.T, body []byte) {
		if r, ok := decodeRecord(body); ok && !bytes.Equal(r.encode(), frame(body)) {
			t.Errorf("%x is read as %+v", body, r)
		}
	})
}
