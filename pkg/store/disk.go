package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// place puts data at path in one step, by way of temp. Only the holder of the lock may use a temp, so its
// name is fixed and a killed writer leaves no litter.
func place(temp, path string, data []byte) error {
	if err := os.WriteFile(temp, data, 0o600); err != nil {
		_ = os.Remove(temp)
		return err
	}
	return rename(temp, path)
}

// rename makes the directory only when it is missing, and again if git's repack has just removed it.
func rename(from, to string) error {
	err := os.Rename(from, to)
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < 5; try++ {
		if err = os.MkdirAll(filepath.Dir(to), 0o700); err == nil {
			err = os.Rename(from, to)
		}
	}
	return err
}

// placeDurably is place for a file that the redo log cannot bring back.
func placeDurably(temp, path string, data []byte) error {
	err := os.WriteFile(temp, data, 0o600)
	if err == nil {
		err = syncPaths(temp)
	}
	if err == nil {
		err = rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	return syncPaths(filepath.Dir(path))
}

// flush is the way of every sync to the disk, so that a simulated power cut can tell what has arrived.
var flush = func(file *os.File, sync func(*os.File) error) error { return sync(file) }

// syncPaths syncs files and directories.
func syncPaths(paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(flush(file, (*os.File).Sync), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
