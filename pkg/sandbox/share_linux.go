package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/google/renameio/v2"
)

const maxSharedBytes = 1 << 20

// sharedFile keeps a file outside and its namesake in a scratch directory inside the same. A mount could not:
// programs replace such a file by renaming, which fails on a mount inside and detaches it from outside. Nor can the
// directory be shown, since the settings and hooks beside the file are obeyed outside.
type sharedFile struct {
	outside  string
	inside   *os.Root
	name     string
	withheld []string
	agreed   object // what both sides last held
}

// share starts to keep the two in step. stop passes on a last change, and reports one that could not be saved.
func share(outside, insideDir string, withheld []string) (stop func() error, err error) {
	inside, err := os.OpenRoot(insideDir)
	if err != nil {
		return nil, err
	}
	s := &sharedFile{outside: outside, inside: inside, name: filepath.Base(outside), withheld: withheld}
	if resolved, err := filepath.EvalSymlinks(outside); err == nil {
		s.outside = resolved
	}
	// Events are only hints, and a machine can run out of watches, so a timer stands behind them.
	var events <-chan fsnotify.Event
	unwatch := func() error { return nil }
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		_, _ = watcher.Add(filepath.Dir(s.outside)), watcher.Add(insideDir)
		events, unwatch = watcher.Events, watcher.Close
	}
	if err := s.sync(); err != nil {
		return nil, errors.Join(err, unwatch(), inside.Close())
	}
	stopping := make(chan chan error)
	go func() {
		timer := time.NewTicker(5 * time.Second)
		defer timer.Stop()
		for {
			select {
			case event := <-events:
				if name := filepath.Base(event.Name); name != s.name && name != filepath.Base(s.outside) {
					continue
				}
			case <-timer.C:
			case result := <-stopping:
				result <- errors.Join(s.sync(), unwatch(), inside.Close())
				return
			}
			_ = s.sync() // tried again, and reported at the end
		}
	}()
	return func() error {
		result := make(chan error)
		stopping <- result
		return <-result
	}, nil
}

// sync passes on whichever side has changed; outside wins if both have. A file that is half written, or is gone
// inside, changes nothing, and a sandbox cannot create the file for a user who has none.
func (s *sharedFile) sync() error {
	outer, kept := s.split(readObject(os.OpenFile, s.outside))
	if len(outer) == 0 {
		return nil
	}
	inner, _ := s.split(readObject(s.inside.OpenFile, s.name))
	renewed := len(inner) > 0 && !reflect.DeepEqual(inner, s.agreed) && !blanks(inner, s.agreed)
	if !reflect.DeepEqual(outer, s.agreed) && (!renewed || !blanks(outer, s.agreed)) {
		err := s.writeInside(outer)
		if err == nil {
			s.agreed = outer
		}
		return err
	}
	if !renewed {
		return nil
	}
	maps.Copy(kept, inner)
	data, err := json.Marshal(kept)
	if err == nil {
		err = renameio.WriteFile(s.outside, data, 0o600, renameio.WithTempDir(filepath.Dir(s.outside)))
	}
	if err == nil {
		s.agreed = inner
	}
	return err
}

type object = map[string]any

// blanks reports whether a string has been emptied. Of two agents that renew one login at once, the one that is refused
// does that to its tokens, and must not undo the other's renewal.
func blanks(now, before any) bool {
	if was, ok := before.(string); ok {
		return was != "" && now == ""
	}
	fields, _ := now.(object)
	earlier, _ := before.(object)
	for key, was := range earlier {
		if blanks(fields[key], was) {
			return true
		}
	}
	return false
}

func (s *sharedFile) split(whole object) (shared, withheld object) {
	shared, withheld = object{}, object{}
	for key, value := range whole {
		if slices.ContainsFunc(s.withheld, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			withheld[key] = value
		} else {
			shared[key] = value
		}
	}
	return shared, withheld
}

// writeInside opens nothing that the command could have put there.
func (s *sharedFile) writeInside(content object) error {
	temp := "." + s.name + ".new"
	_ = s.inside.Remove(temp)
	file, err := s.inside.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(content), file.Close()); err != nil {
		return err
	}
	return s.inside.Rename(temp, s.name)
}

// readObject returns nil for all but an ordinary file that holds a JSON object.
func readObject(open func(string, int, os.FileMode) (*os.File, error), name string) object {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var content object
	decoder := json.NewDecoder(io.LimitReader(file, maxSharedBytes))
	decoder.UseNumber()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || decoder.Decode(&content) != nil {
		return nil
	}
	return content
}
