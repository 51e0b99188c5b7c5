//go:build real

package production_test

import (
	"net"
	"os"
	"os/user"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	// As root, sshd insists on this directory, which a booted system has already.
	if os.Geteuid() == 0 {
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			t.Fatal(err)
		}
	}
	harness.Run(t, nil, func(env *testscript.Env) error {
		me, err := user.Current()
		if err != nil {
			return err
		}
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		env.Setenv("ME", me.Username)
		env.Setenv("PORT", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
		return free.Close()
	})
}
