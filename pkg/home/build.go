package home

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// BuildOf identifies a program by its start, which is where Go puts the build's id.
func BuildOf(program string) string {
	digest := sha256.New()
	if file, err := os.Open(program); err == nil {
		defer file.Close()
		_, _ = io.CopyN(digest, file, 32<<10)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}
