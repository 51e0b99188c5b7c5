package maintain_test

import (
	"testing"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, nil) }
