package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Sync brings a file's content, or a directory's list of names, to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncTree syncs many files at once, which lets the file system make one write of them.
func SyncTree(dir string) error {
	var group errgroup.Group
	group.SetLimit(32)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink == 0 {
			group.Go(func() error { return Sync(path) })
		}
		return err
	})
	return errors.Join(err, group.Wait())
}

// Keep is Write for a private file that must outlast a power cut.
func Keep(path string, data []byte) error {
	if err := replace(path, data, 0o600, (*os.File).Sync); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// KeepJSON is Keep for a value.
func KeepJSON(path string, v any) error {
	data, err := JSON(v)
	if err != nil {
		return err
	}
	return Keep(path, data)
}

// Room returns the bytes that are free on the disk of dir, if it tells. A disk with no room for new files has none.
func Room(dir string) (free uint64, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	if disk.Files > 0 && disk.Ffree < 100 {
		return 0, true
	}
	return disk.Bavail * uint64(disk.Bsize), true
}

// FullBelow is the free space under which a disk counts as full.
const FullBelow = 20 << 20

// DiskFull reports whether a command that has just failed in dir may have failed for want of space.
func DiskFull(dir string) bool {
	free, known := Room(dir)
	return known && free < FullBelow
}
