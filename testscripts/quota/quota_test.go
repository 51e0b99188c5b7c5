//go:build real

// Package quota_test runs the foreman against the real agents, on the mock model.
package quota_test

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

func TestReal(t *testing.T) {
	if mockmodel.Isolated(t) {
		harness.Run(t, harness.Verbs{"model": mockmodel.Verb}, mockmodel.Setup(t))
	}
}
