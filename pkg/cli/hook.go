package cli

import "gitrig/pkg/provider/claude"

// runHook serves `gitrig hook SOCKET`. It never exits 2, which Claude Code would take as an order to block.
func runHook(a *app, args []string) (code int, handled bool) {
	if len(args) != 3 || args[1] != "hook" {
		return 0, false
	}
	if err := claude.Hook(args[2], a.stdin, a.stdout); err != nil {
		a.progress("gitrig: the seat's runner did not take this hook call: %v", err)
		return 1, true
	}
	return 0, true
}
