package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"gitrig/pkg/configure"
	"gitrig/pkg/home"
)

// rescanEvery covers the events that a watch misses.
const rescanEvery = 5 * time.Second

// Watch tries to install DEV's main now and after each commit to it, until ctx ends. It reports every try.
// Only commits count, so the operator may go on editing, on any branch.
func Watch(ctx context.Context, h home.Rig, actor string, progress io.Writer, report func(Plan, error)) error {
	dev, err := configure.OpenDev(h)
	if err != nil {
		return err
	}
	gitDir, err := dev.GitDir(ctx)
	if err != nil {
		return err
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := watcher.Add(filepath.Join(gitDir, "refs", "heads")); err != nil {
		return err
	}
	for tried := "nothing"; ; {
		tip, err := dev.Resolve(ctx, configure.MainRef)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if tip != tried && ctx.Err() == nil {
			tried = tip
			report(installRevision(ctx, h, dev, cmp.Or(tip, configure.MainRef), actor, progress))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Events:
		case err := <-watcher.Errors:
			_, _ = fmt.Fprintf(progress, "watching DEV: %v\n", err)
		case <-time.After(rescanEvery):
		}
	}
}
