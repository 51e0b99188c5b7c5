package maintain

import (
	"gitrig/pkg/configure"
	"gitrig/pkg/install"
	"gitrig/pkg/newrig"
)

// These have moved, and go as soon as their last callers follow.
//
//nolint:revive
type (
	Environments = configure.Environments
	Ref          = configure.Ref
	InitOptions  = newrig.Options
)

//nolint:revive
var (
	LoadDev  = configure.LoadDev
	Pending  = install.Pending
	Install  = install.Run
	CopyLive = install.CopyLive
	Init     = newrig.Init
)
