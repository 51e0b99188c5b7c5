package control

import (
	"time"

	"gitrig/pkg/home"
)

// GuardKeeper starts a keeper as soon as there is none, for as long as the rig should be up, so that the tick is
// alone for no more than a moment. It waits on the keeper's lock, and so ends only with its process or the keeper.
func GuardKeeper(h home.Rig, failed func(error)) {
	for ; ; time.Sleep(time.Second) {
		err := awaitEnd(h, KeeperCommand)
		if _, up := Wanted(h); !up {
			return
		}
		if err == nil {
			err = EnsureKeeper(h)
		}
		if err != nil {
			failed(err)
		}
	}
}

// awaitEnd returns once no process runs the command.
func awaitEnd(h home.Rig, command string) error {
	running := lockOf(h, command)
	defer running.Close()
	return running.Lock()
}
