package cli

func runOpenRig(*app, []string) (code int, handled bool) { return 0, false }
