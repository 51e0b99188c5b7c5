// Package doctor tests `gitrig doctor` on a machine with no agents.
package doctor

import (
	"testing"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, nil) }
