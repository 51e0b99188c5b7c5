package store

import (
	"os"

	"golang.org/x/sys/unix"
)

func readBootID() ([]byte, error) { return unix.SysctlRaw("kern.bootsessionuuid") }

// syncData asks for F_FULLFSYNC, without which the drive may keep the data in its cache.
func syncData(file *os.File) error { return file.Sync() }
