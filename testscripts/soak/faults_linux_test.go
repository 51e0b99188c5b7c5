//go:build real

package soak_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gitrig/pkg/seat"
	"gitrig/testscripts/harness"
)

// kinds are the faults. Each reports whether it struck.
var kinds = []struct {
	name   string
	strike func(*storm) bool
}{
	{"tick", killTwin(tick, keeper)},
	{"keeper", killTwin(keeper, tick)},
	{"runner", kill(runner)},
	{"tmux", kill(tmux)},
	{"seat-program", kill(seatProgram)},
	{"seat-git", kill(seatGit)},
	{"tick-git", kill(tickGit)},
	{"locking-git", (*storm).killLockHolder},
	{"gate", kill(gate)},
	{"writer", kill(writer)},
	{"full-disk", (*storm).fillDisk},
	{"remote-away", (*storm).hideRemote},
	{"clock-forward", jump(9 * time.Hour)},
	{"clock-back", jump(-jumpBack)},
	{"lost-events", (*storm).loseEvents},
	{"power-cut", (*storm).cutPower},
}

// hunt kills one process that fits, as soon as there is one.
func (s *storm) hunt(fits func(process) bool) bool {
	s.write()
	pick := s.random.Int()
	return eventually(time.Second, func() bool {
		found := slices.DeleteFunc(s.processes(), func(p process) bool { return !fits(p) })
		if len(found) == 0 {
			return false
		}
		victim := found[pick%len(found)]
		return victim.Alive() && syscall.Kill(victim.PID, syscall.SIGKILL) == nil
	})
}

func kill(r role) func(*storm) bool {
	return func(s *storm) bool { return s.hunt(func(p process) bool { return p.role == r }) }
}

// killTwin kills the tick or the keeper while the other lives. To lose both at once is a power cut's part.
func killTwin(victim, twin role) func(*storm) bool {
	return func(s *storm) bool {
		if !eventually(harness.Patience, func() bool {
			// A tick that has yet to make a pass can still fail to start, and then brings no keeper back.
			twins := s.withRole(twin)
			return len(s.withRole(victim)) == 1 && len(twins) == 1 && (twin != tick || seat.LastHeartbeat(s.Home()).PID == twins[0].PID)
		}) {
			s.t.Fatalf("the %s and the %s do not bring each other back", victim, twin)
		}
		return kill(victim)(s)
	}
}

// killLockHolder aims at the few instants in which git leaves a lock file behind.
func (s *storm) killLockHolder() bool {
	return s.hunt(func(p process) bool {
		return (p.role == seatGit || p.role == tickGit) &&
			slices.ContainsFunc(slices.Collect(maps.Values(p.descriptors())), func(path string) bool { return strings.HasSuffix(path, ".lock") })
	})
}

// fillDisk mostly kills something too, which must then come back with no room to do so.
func (s *storm) fillDisk() bool {
	// The second try takes the blocks that the first freed or could not reach.
	s.sh(`fallocate -l 1G rigs/filler || true; ! cat /dev/zero >rigs/filler.rest`)
	s.work()
	if r := []role{"", runner, tmux, tick}[s.random.IntN(4)]; r == tick {
		killTwin(tick, keeper)(s)
	} else if r != "" {
		kill(r)(s)
	}
	s.work()
	// Unsynced, the filler would come back with a power cut, and stay.
	s.sh("rm rigs/filler rigs/filler.rest; sync rigs")
	return true
}

func (s *storm) hideRemote() bool {
	s.must(os.Remove(s.path("remote")))
	s.work()
	s.work()
	s.must(os.Symlink("server", s.path("remote")))
	return true
}

// jumpBack is more than the storm's clock ever makes up, so whatever waits for the old time to return waits for ever.
const jumpBack = 30 * 24 * time.Hour

func jump(by time.Duration) func(*storm) bool {
	return func(s *storm) bool {
		s.moveClock(by)
		return true
	}
}

// loseEvents stops the tick while STATE changes, and empties its queues of file events before it goes on.
func (s *storm) loseEvents() (lost bool) {
	for _, p := range s.withRole(tick) {
		p.Signal(syscall.SIGSTOP)
		s.work()
		s.work()
		handle, err := unix.PidfdOpen(p.PID, 0)
		if err != nil {
			continue
		}
		for number, name := range p.descriptors() {
			if name != "anon_inode:inotify" {
				continue
			}
			queue, err := unix.PidfdGetfd(handle, number, 0)
			s.must(err)
			n, _ := unix.Read(queue, make([]byte, 1<<20))
			lost = lost || n > 0
			s.must(unix.Close(queue))
		}
		s.must(unix.Close(handle))
		p.Signal(syscall.SIGCONT)
	}
	return lost
}

// mountDisk turns off the writing that ext4 does unasked, so that the disk keeps only what was synced.
const mountDisk = `mount -o loop,commit=600,noauto_da_alloc disk rigs`

// cutPower ends the rig's processes, and goes on from a copy of the disk's image, which has only what the kernel had
// sent to the device. Half of the time the journal is committed first, which keeps new files' names without their
// contents. A file mounted over the boot id is the restart, after which the service runs.
func (s *storm) cutPower() bool {
	s.freeze()
	if !eventually(harness.Patience, func() bool {
		all := s.processes()
		for _, p := range all {
			if p.role == server {
				p.Signal(syscall.SIGCONT)
			} else {
				p.Signal(syscall.SIGKILL)
			}
		}
		return len(all) == 0
	}) {
		s.t.Fatalf("these outlive the power cut: %v", s.processes())
	}
	s.writers.Wait()
	if s.random.IntN(2) == 0 {
		s.sh("touch rigs/other; sync rigs/other")
	}
	s.sh(`cp --sparse=always disk cut; umount --lazy rigs; mv cut disk; ` + mountDisk + `
		boot=$(mktemp boot.XXXXXX); cat /proc/sys/kernel/random/uuid >"$boot"; mount --bind "$boot" /proc/sys/kernel/random/boot_id
		gitrig service start`)
	return true
}
