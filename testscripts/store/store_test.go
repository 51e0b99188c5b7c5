package store_test

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	harness.Run(t, nil, func(env *testscript.Env) error {
		env.Setenv("FIXTURES", filepath.Join(harness.Source(), "testscripts", "store", "testdata"))
		return nil
	})
}
