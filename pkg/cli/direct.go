package cli

// runDirect serves the entry points that programs call, which skip building the command tree.
func runDirect(a *app, args []string) (code int, handled bool) {
	for _, entry := range []func(*app, []string) (int, bool){runHook, runSandboxStub, runOpenRig} {
		if code, handled := entry(a, args); handled {
			return code, true
		}
	}
	return 0, false
}
