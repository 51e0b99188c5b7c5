// Package environments tests the commands that define environments, and managed seats. Enforcement is tested in ../sandbox.
package environments

import (
	"testing"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, nil, serveHostedAPI) }
