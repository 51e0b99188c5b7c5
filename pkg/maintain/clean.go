package maintain

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gitrig/pkg/clock"
	"gitrig/pkg/control"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

// logsKeptFor is the age past which a log counts as litter.
const logsKeptFor = 30 * 24 * time.Hour

// Litter is something that the rig no longer uses.
type Litter struct {
	Path  string `json:"path"`
	What  string `json:"what"`
	Bytes int64  `json:"bytes"`
	// Kept says why it stays all the same.
	Kept string `json:"kept,omitempty"`

	parts []string // what is removed, if not all of Path
}

// FindLitter lists what a clean-up would remove, and what it would keep. It follows no link and changes nothing.
func FindLitter(ctx context.Context, l *ledger.Ledger) ([]Litter, error) {
	h := l.Home
	live, err := l.Live()
	if err != nil {
		return nil, err
	}
	gone := func(name string) bool {
		_, err := live.Seat(name)
		return err != nil && !seat.Running(h, name)
	}
	found := []Litter{}
	add := func(path, what, kept string) {
		if size := sizeOf(path, nil); size > 0 {
			found = append(found, Litter{Path: path, What: what, Bytes: size, Kept: kept, parts: []string{path}})
		}
	}
	for _, name := range namesIn(h.Seats()) {
		for _, project := range namesIn(h.SeatDir(name)) {
			if gone(name) {
				add(h.Clone(name, project), "clone of a removed seat", whyKeep(ctx, l, live, name, project))
			}
		}
	}
	for _, name := range namesIn(h.AgentDir("")) {
		if gone(name) {
			add(h.AgentDir(name), "sessions of a removed seat", "")
		}
	}
	if _, up := control.Wanted(h); !up && landing.JobsRunning(h) == 0 {
		add(h.Work("gates"), "checkouts for gates and suites", "")
	}
	logs := Litter{Path: h.Logs(), What: "logs older than 30 days"}
	logs.Bytes = sizeOf(h.Logs(), func(path string, info fs.FileInfo) bool {
		old := clock.Now().Sub(info.ModTime()) > logsKeptFor && path != control.LogPath(h)
		if old {
			logs.parts = append(logs.parts, path)
		}
		return old
	})
	if logs.parts != nil {
		found = append(found, logs)
	}
	add(h.Saved(), "clones that were moved aside", "only you can tell whether you need them")
	return found, nil
}

func whyKeep(ctx context.Context, l *ledger.Ledger, live *rig.Rig, name, project string) string {
	clone, err := seat.RecordedClone(l.Home, live, name, project)
	if err != nil {
		return "the rig has no such project to compare it with"
	}
	unsaved, err := clone.Unsaved(ctx)
	unknown, listErr := unsavable(ctx, clone)
	switch err = errors.Join(err, listErr); {
	case err != nil:
		return "it cannot be checked: " + err.Error()
	case unsaved+unknown != "":
		return "it has " + cmp.Or(unknown, unsaved)
	}
	return ""
}

// sizeOf adds up the files below dir that count; all of them if counts is nil.
func sizeOf(dir string, counts func(string, fs.FileInfo) bool) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil && (counts == nil || counts(path, info)) {
			size += info.Size()
		}
		return nil
	})
	return size
}

// Remove removes the litter, unless it is to be kept.
func (l Litter) Remove() (err error) {
	for _, part := range l.parts {
		if l.Kept == "" {
			err = errors.Join(err, os.RemoveAll(part))
		}
	}
	return err
}
