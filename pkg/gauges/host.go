// Package gauges takes the readings that the foreman's rules decide on: the machine, the books and STATE.
package gauges

import (
	"runtime"

	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"

	"gitrig/pkg/files"
	"gitrig/pkg/foreman"
	"gitrig/pkg/home"
	"gitrig/pkg/rig"
)

const megabyte = 1 << 20

// Host reads the machine. It starts no process. What cannot be read stays unknown.
func Host(h home.Rig) foreman.Host {
	host := foreman.Host{Cores: runtime.NumCPU()}
	if free, known := files.Room(h.State()); known {
		host.DiskMB = new(int64(free / megabyte))
	}
	if average, err := load.Avg(); err == nil {
		host.Load = &average.Load1
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		host.MemoryMB = new(int64(memory.Available / megabyte))
	}
	return host
}

// MayGate decides whether another gate or suite may start beside those that are running.
// Load never holds the first. No event marks the end of such a hold, so ask again after some seconds.
func MayGate(h home.Rig, limits rig.Limits, running int) foreman.Decision {
	return foreman.MayGate(limits, Host(h), running)
}
