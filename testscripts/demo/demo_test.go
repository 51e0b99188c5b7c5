package demo_test

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/manual"
)

func TestScripts(t *testing.T) { harness.Run(t, harness.Verbs{"example": manual.Verb}) }
