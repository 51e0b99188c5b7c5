package foreman

import (
	"fmt"

	"gitrig/pkg/rig"
)

// Host is a reading of the machine. A nil figure is unknown, and holds nothing.
type Host struct {
	Cores    int      `json:"cores"`
	Load     *float64 `json:"load"`      // the one-minute average
	MemoryMB *int64   `json:"memory_mb"` // available
	DiskMB   *int64   `json:"disk_mb"`   // free where the rig keeps its files
}

// ownShare is how many turns the rig may run however loaded the machine is, as the load may not be of its making.
const ownShare = 4

// MayGate decides whether another run of a gate or a suite may start beside those that are running.
func MayGate(limits rig.Limits, host Host, running int) Decision {
	if d := host.short(limits); !d.Go() || running == 0 {
		return d
	}
	return host.loaded(limits, 1)
}

func (h Host) short(limits rig.Limits) Decision {
	switch {
	case !limits.Host:
	case h.DiskMB != nil && *h.DiskMB < limits.DiskMB:
		return Decision{
			Cause: Disk, Reason: fmt.Sprintf("the disk has less than %d MB free", limits.DiskMB),
			Lifts: "when space is freed", Override: "limits.disk_mb",
		}
	case h.MemoryMB != nil && *h.MemoryMB < limits.MemoryMB:
		return Decision{
			Cause: Memory, Reason: fmt.Sprintf("the machine has less than %d MB of memory available", limits.MemoryMB),
			Lifts: "when memory is freed", Override: "limits.memory_mb",
		}
	}
	return Decision{}
}

func (h Host) loaded(limits rig.Limits, leeway float64) Decision {
	most := limits.Load * float64(h.Cores) * leeway
	if !limits.Host || h.Load == nil || most == 0 || *h.Load <= most {
		return Decision{}
	}
	return Decision{
		Cause: Load, Reason: fmt.Sprintf("the machine's load is over %.4g", most),
		Lifts: "when the load falls or running work ends", Override: "limits.load",
	}
}
