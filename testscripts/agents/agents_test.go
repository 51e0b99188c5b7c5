//go:build real

// Package agents runs whole rigs with the real Claude Code and Codex on the mock model.
package agents

import (
	"testing"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
)

func TestScripts(t *testing.T) {
	if mockmodel.Isolated(t) {
		harness.Run(t, harness.Verbs{"model": mockmodel.Verb}, mockmodel.Setup(t), harness.LendGo)
	}
}
