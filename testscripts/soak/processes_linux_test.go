//go:build real

package soak_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"gitrig/pkg/proc"
	"gitrig/testscripts/harness"
)

// role is what a process does for the rig.
type role string

const (
	tick        role = "tick"
	keeper      role = "keeper"
	runner      role = "run-seat"
	tmux        role = "tmux"
	seatProgram role = "seat's program"
	seatGit     role = "seat's git"
	tickGit     role = "tick's git"
	gate        role = "gate"
	writer      role = "writer"
	// server is git at work in the project's repository, which stands for another machine.
	server role = "server"
)

const writerVariable = "SOAK_WRITER"

type process struct {
	proc.ID
	role role
	args []string
}

func (p process) file(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

func (p process) read(name string) string {
	data, _ := os.ReadFile(p.file(name))
	return string(data)
}

// descriptors maps each open descriptor to what it names.
func (p process) descriptors() map[int]string {
	open := map[int]string{}
	links, _ := filepath.Glob(p.file("fd/*"))
	for _, link := range links {
		number, _ := strconv.Atoi(filepath.Base(link))
		open[number], _ = os.Readlink(link)
	}
	return open
}

// threads maps each thread that has yet to end to the letter of its state. See proc(5).
func (p process) threads() map[int]byte {
	states := map[int]byte{}
	entries, _ := os.ReadDir(p.file("task"))
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		stat := p.read("task/" + entry.Name() + "/stat")
		if at := strings.LastIndex(stat, ") "); at >= 0 && stat[at+2] != 'Z' {
			states[id] = stat[at+2]
		}
	}
	return states
}

// processes lists all that this test has started and that still lives: its namespace holds nothing else.
func (s *storm) processes() (all []process) {
	entries, err := os.ReadDir("/proc")
	s.must(err)
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pid <= 1 || pid == os.Getpid() {
			continue
		}
		p := process{ID: proc.Of(pid)}
		// A killed process shows as ended while one of its threads is still writing to the disk.
		if !p.Alive() && len(p.threads()) == 0 {
			continue
		}
		p.args = strings.Split(p.read("cmdline")+"\x00", "\x00")
		p.role = s.roleOf(p)
		all = append(all, p)
	}
	return all
}

func (s *storm) roleOf(p process) role {
	program, env := filepath.Base(p.args[0]), p.read("environ")
	dir, _ := os.Readlink(p.file("cwd"))
	isGit := program == "git" || strings.HasPrefix(program, "git-")
	switch command := role(p.args[1]); {
	case strings.HasPrefix(dir, s.path("server")) || strings.Contains(strings.Join(p.args, " "), "receive-pack") && strings.Contains(strings.Join(p.args, " "), s.path("remote")):
		return server
	case program == "gitrig" && slices.Contains([]role{tick, keeper, runner}, command):
		return command
	case strings.HasPrefix(p.read("comm"), "tmux: server"):
		return tmux
	case strings.Contains(env, writerVariable) && program == "gitrig":
		return writer
	case strings.Contains(env, "GITRIG_SEAT=gate") && !isGit:
		return gate
	case strings.Contains(env, "GITRIG_SEAT=") && !strings.Contains(env, "GITRIG_SEAT=gate") && isGit:
		return seatGit
	case isGit:
		return tickGit
	case strings.Contains(env, "GITRIG_SEAT="):
		return seatProgram
	}
	return ""
}

func (s *storm) withRole(r role) []process {
	return slices.DeleteFunc(s.processes(), func(p process) bool { return p.role != r })
}

// freeze stops the rig where it is, so that a check sees one instant. Each thread is signalled: a signal to the process
// stops none while its first thread waits in the kernel (D). One that waits in vfork for a stopped child never shows as
// stopped (T), so it is enough that two rounds find the same processes.
func (s *storm) freeze() {
	var before []proc.ID
	eventually(harness.Patience, func() bool {
		var now []proc.ID
		running := false
		for _, p := range s.processes() {
			now = append(now, p.ID)
			for thread, state := range p.threads() {
				if state != 'T' {
					_ = syscall.Tgkill(p.PID, thread, syscall.SIGSTOP)
					running = running || state != 'D'
				}
			}
		}
		same := slices.Equal(now, before)
		before = now
		return same && !running
	})
}

func (s *storm) thaw() {
	for _, p := range slices.Backward(s.processes()) {
		p.Signal(syscall.SIGCONT)
	}
}
