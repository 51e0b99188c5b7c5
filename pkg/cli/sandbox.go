package cli

func runSandboxStub(*app, []string) (code int, handled bool) { return 0, false }
