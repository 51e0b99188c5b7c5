package control

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/proc"
)

// The hidden commands of the two background processes. Each restarts the other.
const (
	KeeperCommand = "keeper"
	TickCommand   = "tick"
)

// lockOf is held for the life of the process that runs the command. Children do not inherit it.
func lockOf(h home.Rig, command string) *flock.Flock { return flock.New(h.Private(command + ".lock")) }

func processPath(h home.Rig, command string) string { return h.Private(command + ".json") }

// Become makes this process the rig's one keeper or tick until it calls release. It reports false if another is.
func Become(h home.Rig, command string) (release func(), became bool, err error) {
	lock := lockOf(h, command)
	// The keeper and `down` hold a lock for a moment to see that it is free.
	for tries := 0; !became; tries++ {
		if became, err = lock.TryLock(); err != nil || !became && tries == 20 {
			return nil, false, err
		} else if !became {
			time.Sleep(10 * time.Millisecond)
		}
	}
	// On a full disk the process still runs: it watches the intent, so `down` still ends it.
	_ = files.WriteJSON(processPath(h, command), proc.Of(os.Getpid()))
	return func() { _ = lock.Close() }, true, nil
}

func processOf(h home.Rig, command string) proc.ID {
	id, _ := files.ReadJSON[proc.ID](processPath(h, command))
	return id
}

// LogPath is the file to which the keeper and the tick write.
func LogPath(h home.Rig) string { return h.Logs("tick.log") }

// maxLog is the size past which the log starts again, with one old copy kept.
const maxLog = 8 << 20

// start runs one of the background commands in a session of its own.
func start(h home.Rig, command string) (*exec.Cmd, io.Closer, error) {
	if info, err := os.Stat(LogPath(h)); err == nil && info.Size() > maxLog {
		_ = os.Rename(LogPath(h), LogPath(h)+".old")
	}
	if err := os.MkdirAll(h.Logs(), 0o700); err != nil {
		return nil, nil, err
	}
	log, err := os.OpenFile(LogPath(h), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(h.Binary(), command, "--rig", h.Name)
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.Dir, log, log
	cmd.Env = append(os.Environ(), "GITRIG_HOME="+filepath.Dir(h.Dir))
	return cmd, log, nil
}

// ensureKeeper starts the keeper unless it is running.
func ensureKeeper(h home.Rig) error {
	if processOf(h, KeeperCommand).Alive() {
		return nil
	}
	cmd, log, err := start(h, KeeperCommand)
	if err != nil {
		return err
	}
	defer log.Close()
	return proc.Detach(cmd)
}

// The pauses before one of the two starts the other again.
const shortestPause, longestPause = 100 * time.Millisecond, 4 * time.Second

// Keep runs the tick, and runs it again whenever it ends, for as long as the rig should be up.
func Keep(h home.Rig) error {
	release, became, err := Become(h, KeeperCommand)
	if !became {
		return err
	}
	defer release()
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		// A tick that outlived the last keeper is adopted by waiting for its lock.
		if err := awaitEnd(h, TickCommand); err != nil {
			return err
		}
		if _, up := Wanted(h); !up {
			return nil
		}
		began := time.Now()
		cmd, log, err := start(h, TickCommand)
		if err == nil {
			err = cmd.Run()
			_ = log.Close()
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s the tick ended: %v\n", time.Now().Format(time.RFC3339), err)
		}
		if time.Since(began) > time.Minute {
			pause = shortestPause
		}
		time.Sleep(pause)
	}
}

// GuardKeeper starts a keeper as soon as there is none, for as long as the rig should be up, so that the tick is
// alone for no more than a moment. It waits on the keeper's lock, and so ends only with its process or the keeper.
func GuardKeeper(ctx context.Context, h home.Rig, failed func(error)) {
	for ; ; time.Sleep(time.Second) {
		err := awaitEnd(h, KeeperCommand)
		// A shutdown signals both at once, and would have to wait for a keeper that was started after that.
		time.Sleep(shortestPause)
		if _, up := Wanted(h); !up || ctx.Err() != nil {
			return
		}
		if err == nil {
			err = ensureKeeper(h)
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
