//go:build real

// Package spending_test runs the auditor on the transcripts of the real agents, on the mock model.
package spending_test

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
