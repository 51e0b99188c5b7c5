package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxSocketPath is what macOS allows; Linux allows four bytes more.
const maxSocketPath = 103

// Socket returns a name for the unix socket at path that is short enough to bind and dial, and creates
// its directory. Under a long HOME the name leads through a link in a private directory of /tmp.
func Socket(path string) (string, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if len(path) <= maxSocketPath {
		return path, nil
	}
	links := fmt.Sprintf("/tmp/gitrig-%d", os.Getuid())
	if err := os.Mkdir(links, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(links)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm() != 0o700 {
		return "", fmt.Errorf("%s is not a private directory of yours: remove it, or use a shorter GITRIG_HOME", links)
	}
	link := filepath.Join(links, fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir))))
	if err := os.Symlink(dir, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.Join(link, filepath.Base(path)), nil
}

// TmuxSocket is the socket of the rig's private tmux server.
func (r Rig) TmuxSocket() (string, error) { return Socket(r.Private("tmux.sock")) }

// DoorDir holds nothing but one seat's door, so that a sandbox can be given that door alone.
func (r Rig) DoorDir(seat string) string { return r.path("doors", seat) }

// Door is the socket on which the tick listens for one seat. Dial it through Socket.
func (r Rig) Door(seat string) string { return filepath.Join(r.DoorDir(seat), "door") }
