//go:build real && linux

// Package service runs rigs under a real systemd and logind, as an ordinary user who logs in and out. It needs root.
package service

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	harness.Run(t, nil, func(env *testscript.Env) error {
		env.Setenv("BINARY", harness.Binary(t))
		return nil
	})
}
