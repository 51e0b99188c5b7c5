//go:build real

// Package real tests upkeep that needs git-lfs, or that waits out a time limit of a minute.
package real

import (
	"testing"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, nil) }
