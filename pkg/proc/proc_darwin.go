package proc

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"
)

// zombieState is SZOMB in sys/proc.h.
const zombieState = 5

func describe(info *unix.KinfoProc) process {
	start := info.Proc.P_starttime
	return process{
		ID:     ID{PID: int(info.Proc.P_pid), Start: fmt.Sprintf("%d.%06d", start.Sec, start.Usec)},
		parent: int(info.Eproc.Ppid),
		zombie: info.Proc.P_stat == zombieState,
	}
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(info), true
}

func table() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]process, len(infos))
	for i := range infos {
		all[i] = describe(&infos[i])
	}
	return all
}

// environment returns the arguments and variables that a process started with, each between zero bytes.
func environment(pid int) string {
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	return string(raw)
}

// AdoptOrphans does nothing, as macOS gives every orphan to launchd. Marks find them instead.
func AdoptOrphans(context.Context) {}
