package maintain

import "gitrig/pkg/home"

func isRunning(home.Rig, string) bool { return false }

func recordInstall(home.Rig, string, Plan) error { return nil }
