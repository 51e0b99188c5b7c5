package seat

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/mirror"
)

// keepLargeFiles copies to the mirror the Git LFS files that only a seat's clone has. A confined seat cannot write
// the mirror, and saved work passes no hook. The seat can plant links in its clone, so no read leaves it.
func keepLargeFiles(h home.Rig, name string, m mirror.Mirror) error {
	objects := path.Join(m.Name, ".git", "lfs", "objects")
	if name == "" || !files.Exists(filepath.Join(h.SeatDir(name), objects)) {
		return nil
	}
	own, err := os.OpenRoot(h.SeatDir(name))
	if err != nil {
		return err
	}
	defer own.Close()
	err = fs.WalkDir(own.FS(), objects, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || len(entry.Name()) != 2*sha256.Size {
			return err
		}
		return copyLargeFile(own, file, filepath.Join(m.Dir, "lfs", "objects"))
	})
	if err != nil {
		return fmt.Errorf("copying the Git LFS files of %s to the mirror: %w", name, err)
	}
	return nil
}

// copyLargeFile leaves out a file whose name is not its hash, as every clone would take it for the real one.
func copyLargeFile(from *os.Root, name, objects string) error {
	id := path.Base(name)
	to := filepath.Join(objects, id[:2], id[2:4], id)
	if files.Exists(to) {
		return nil
	}
	source, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(objects, 0o755); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(to, renameio.WithTempDir(objects), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // Only a draft is left.
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(draft, hash), source); err != nil || fmt.Sprintf("%x", hash.Sum(nil)) != id {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), draft.CloseAtomicallyReplace())
}
