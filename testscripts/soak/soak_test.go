// Package soak_test holds a rig to its promises under faults: one at a time in scripts, and by the hundred in a storm.
package soak_test

import (
	"testing"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, nil) }
