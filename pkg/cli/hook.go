package cli

func runHook(*app, []string) (code int, handled bool) { return 0, false }
