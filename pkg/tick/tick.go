// Package tick is the rig's background loop. It observes, asks the rules and acts, and spends no tokens.
//
// One goroutine owns all of the loop's state. Slow work runs beside it and posts its result back.
package tick

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/door"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/ledger"
	"gitrig/pkg/proc"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// slowTimer is the longest between passes. It stands in for any file event that is lost.
const slowTimer = 5 * time.Second

// Tick is the running loop.
type Tick struct {
	ctx    context.Context
	home   home.Rig
	ledger *ledger.Ledger
	host   host.Host
	log    *slog.Logger
	self   proc.ID

	live  *rig.Rig
	seats map[string]*occupant
	// posts carries work from other goroutines to the loop. A pass follows each.
	posts chan func()
	// beside counts the goroutines that must end before the tick does.
	beside sync.WaitGroup
	// launching bounds the clones and set-ups that run at once.
	launching chan struct{}
	targets   targets
	// gateways has the doors that are open to nodes, by address. It is nil until the first pass.
	gateways map[string]io.Closer
	// afterPass holds what must wait until the next pass has been recorded.
	afterPass []func()
	heartbeat seat.Heartbeat

	trials  trials
	foreman foremanState
}

// Run runs the rig's tick until ctx ends or the rig is taken down. It returns at once if another is running.
func Run(ctx context.Context, h home.Rig) error {
	release, became, err := control.Become(h, control.TickCommand)
	if !became {
		return err
	}
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	t := &Tick{
		ctx: ctx, home: h, log: slog.New(slog.NewTextHandler(os.Stderr, nil)), self: proc.Of(os.Getpid()),
		targets: targets{asked: map[string]time.Time{}}, seats: map[string]*occupant{}, posts: make(chan func(), 1024), launching: make(chan struct{}, max(16, 2*runtime.NumCPU())),
	}
	defer t.beside.Wait()
	defer cancel()
	if t.ledger, err = ledger.Open(h, func(warning string) { t.log.Warn(warning) }); err != nil {
		return err
	}
	if t.host, err = seat.HostOf(h); err != nil {
		return err
	}
	if t.live, err = t.ledger.Live(); err != nil {
		return err
	}
	t.loadTrials()
	if err := t.adopt(); err != nil {
		return err
	}
	if err := door.Listen(ctx, control.Socket(h), t.serveOrder); err != nil {
		return err
	}
	for _, service := range []func(){t.upkeep, t.unlockMirrors, t.sweepNodes, t.runLanding, t.runForeman, t.runMetrics, t.keepPage, t.runBackup} {
		t.beside.Go(service)
	}
	t.log.Info("the tick has started", "pid", t.self.PID)
	t.loop()
	return nil
}

func (t *Tick) loop() {
	commits, installs := t.watch()
	timer := time.NewTimer(0)
	for {
		select {
		case <-t.ctx.Done():
			return
		case post := <-t.posts:
			post()
		case <-commits:
		case <-installs:
		case <-timer.C:
		}
		for range len(t.posts) {
			(<-t.posts)()
		}
		intent, up := control.Wanted(t.home)
		if !up {
			return
		}
		timer.Reset(t.pass(intent))
	}
}

// watch returns hints of commits to STATE and of installs. Without them the slow timer still does the job.
func (t *Tick) watch() (commits <-chan struct{}, installs <-chan fsnotify.Event) {
	commits, err := t.ledger.Store.Watch(t.ctx)
	if err != nil {
		t.log.Warn("STATE cannot be watched, so changes are noticed late", "error", err)
	}
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		go func() {
			for range watcher.Errors {
				t.post(func() {})
			}
		}()
		err, installs = watcher.Add(t.home.Installs()), watcher.Events
	}
	if err != nil {
		t.log.Warn("LIVE cannot be watched, so installs are noticed late", "error", err)
	}
	return commits, installs
}

// post has the loop run f, and then make a pass.
func (t *Tick) post(f func()) {
	select {
	case t.posts <- f:
	case <-t.ctx.Done():
	}
}

// ask runs f in the loop and waits for its result. The loop itself must not call it.
func ask[T any](t *Tick, f func() (T, error)) (result T, err error) {
	type answer struct {
		result T
		err    error
	}
	answered := make(chan answer, 1)
	t.post(func() {
		result, err := f()
		answered <- answer{result, err}
	})
	select {
	case a := <-answered:
		return a.result, a.err
	case <-t.ctx.Done():
		return result, t.ctx.Err()
	}
}

// aside runs slow work beside the loop, which then runs the function that the work returns.
func (t *Tick) aside(work func() (then func())) { t.beside.Go(func() { t.post(work()) }) }

// reload takes up a newly installed version of the rig's files.
func (t *Tick) reload() error {
	if dir, err := filepath.EvalSymlinks(t.home.Live()); err == nil && dir == t.live.Dir {
		return nil
	}
	live, err := t.ledger.Live()
	if err != nil {
		return fmt.Errorf("LIVE cannot be read, so the rig runs on with its last version: %w", err)
	}
	t.live = live
	return nil
}

// every calls work at an interval until the tick ends, and logs what fails.
func (t *Tick) every(interval time.Duration, what string, work func() error) {
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(interval):
		}
		if err := work(); err != nil && t.ctx.Err() == nil {
			t.log.Warn(what+" failed", "error", err)
		}
	}
}

func (t *Tick) upkeep() {
	go control.GuardKeeper(t.ctx, t.home, func(err error) { t.log.Warn("the keeper cannot be started", "error", err) })
	t.every(slowTimer, "upkeep", func() error { return t.ledger.Store.Upkeep(t.ctx) })
}

// beat writes the heartbeat, but no more than once a second unless it has news.
func (t *Tick) beat(trouble error) {
	beat := seat.Heartbeat{ID: t.self, At: clock.Now()}
	if trouble != nil {
		beat.Trouble = trouble.Error()
	}
	news := beat.Trouble != t.heartbeat.Trouble
	if news && trouble != nil {
		t.log.Error("a pass failed", "error", trouble)
	}
	if news || beat.At.Sub(t.heartbeat.At).Abs() >= time.Second {
		t.heartbeat = beat
		_ = beat.Beat(t.home) // an old heartbeat is itself the report of this failure
	}
}
