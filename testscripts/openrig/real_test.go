//go:build real

package openrig

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

func TestRealAgents(t *testing.T) {
	if mockmodel.Isolated(t) {
		harness.Run(t, harness.Verbs{"model": mockmodel.Verb}, mockmodel.Setup(t))
	}
}
