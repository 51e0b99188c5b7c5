package landing

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/train"
)

func TestScripts(t *testing.T) { harness.Run(t, train.Verbs()) }
