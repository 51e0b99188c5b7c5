package landing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
)

// tightBelow is the free space under which a gate's own complaint of a full disk is believed, since many remove
// what they wrote before they exit.
const tightBelow = 2 << 30

// RoomToWork returns an error if a disk is too full for a gate.
func RoomToWork(h home.Rig) error { return needRoom(files.FullBelow, h.Dir, os.TempDir()) }

// ranOutOfRoom returns an error if a full disk explains the failure in a log.
func ranOutOfRoom(log string) error {
	floor := uint64(files.FullBelow)
	if strings.Contains(strings.ToLower(EndOfLog(log, logTail)), strings.ToLower(unix.ENOSPC.Error())) {
		floor = tightBelow
	}
	return needRoom(floor, filepath.Dir(log), os.TempDir())
}

func needRoom(floor uint64, dirs ...string) error {
	for _, dir := range dirs {
		if free, known := files.Room(dir); known && free < floor {
			return fmt.Errorf("the disk of %s is too full for the gate, with %s free: make room", dir, humanize.IBytes(free))
		}
	}
	return nil
}
