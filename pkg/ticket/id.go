package ticket

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
)

// IDLength is the number of characters in an id.
const IDLength = 6

// alphabet leaves out the letters that are misread, and has 32 so that each byte maps evenly.
const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"

// NewID returns a candidate id. With a key, the same key and attempt always give the same one.
func NewID(key string, attempt int) string {
	if key == "" {
		key = rand.Text()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", attempt, key))
	id := make([]byte, IDLength)
	for i := range id {
		id[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(id)
}

// IsIDPrefix reports whether an id could start with s.
func IsIDPrefix(s string) bool {
	return s != "" && len(s) <= IDLength && strings.Trim(s, alphabet) == ""
}
