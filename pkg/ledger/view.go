package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"gitrig/pkg/store"
)

// View reads one version of STATE.
type View struct {
	store.Reader
	// loaded is set inside a change, where each ticket is read once and edited in place.
	loaded map[string]*loadedTicket
}

// Get reads the JSON record at path, and reports whether there is one.
func Get[T any](v View, path string) (record T, found bool, err error) {
	data, err := v.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record, false, nil
	}
	if err != nil {
		return record, false, err
	}
	if err := json.Unmarshal(data, &record); err != nil {
		return record, false, damaged(path, err)
	}
	return record, true, nil
}

// All reads every JSON record in dir, in the order of their names.
func All[T any](v View, dir string) ([]T, error) {
	names, err := v.List(dir)
	if err != nil {
		return nil, err
	}
	records := make([]T, 0, len(names))
	for _, name := range names {
		if !strings.HasSuffix(name, ".json") {
			continue
		}
		record, _, err := Get[T](v, dir+"/"+name)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%[1]s in STATE is damaged (%[2]w): `git -C \"$(gitrig where state)\" log -p -- %[1]s` shows its earlier versions", path, cause)
}
