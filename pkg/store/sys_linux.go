package store

import (
	"os"

	"golang.org/x/sys/unix"
)

func readBootID() ([]byte, error) { return os.ReadFile("/proc/sys/kernel/random/boot_id") }

func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
