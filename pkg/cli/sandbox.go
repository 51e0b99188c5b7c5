package cli

import (
	"cmp"

	"gitrig/pkg/confine"
	"gitrig/pkg/sandbox"
)

// runSandboxStub serves the processes that make a sandbox. Each passes on the exit code of the command inside.
func runSandboxStub(a *app, args []string) (code int, handled bool) {
	var err error
	switch {
	case len(args) > 1 && args[1] == confine.SuperviseCommand:
		code, err = confine.Supervise(args[2:], a.stderr)
	case len(args) > 1 && args[1] == sandbox.StepCommand:
		code, err = sandbox.Step(args[2:])
	default:
		return 0, false
	}
	return cmp.Or(code, a.exitCode(err)), true
}
