//go:build real

package manual

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
	"gitrig/testscripts/registry"
)

// TestReal runs the examples that need the agents, the sandbox, Go or curl.
func TestReal(t *testing.T) {
	if !mockmodel.Isolated(t) {
		return
	}
	t.Chdir("real")
	harness.Run(t, harness.Verbs{"example": Verb, "model": mockmodel.Verb}, mockmodel.Setup(t), harness.LendGo, stranger, world, func(env *testscript.Env) error {
		env.Setenv("INDEX", registry.Serve(env))
		return os.Symlink(harness.Tool(t, "uv"), filepath.Join(env.WorkDir, ".bin", "uv"))
	})
}
