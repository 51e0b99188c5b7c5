package proc

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// bootID joins the start time, which is in ticks since boot and so does not move when the clock is set.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func inspect(pid int) (process, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, false
	}
	// The name before these fields can hold anything, brackets and spaces included. See proc(5).
	const state, parent, start = 0, 1, 19
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= start {
		return process{}, false
	}
	p := process{ID: ID{PID: pid, Start: bootID() + "/" + fields[start]}, zombie: fields[state] == "Z"}
	p.parent, _ = strconv.Atoi(fields[parent])
	return p, true
}

func table() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

// environment returns the variables that a process started with, each between zero bytes.
func environment(pid int) string {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return "\x00" + string(env)
}

// AdoptOrphans keeps every detached descendant below this process, and reaps those that exit, until ctx ends.
func AdoptOrphans(ctx context.Context) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, syscall.SIGCHLD)
	go func() {
		defer signal.Stop(exited)
		for {
			select {
			case <-ctx.Done():
				return
			case <-exited:
			}
			// Our own children are waited for by whoever started them. One that stays a zombie is an orphan.
			first := deadChildren()
			time.Sleep(time.Second)
			if len(first) == 0 {
				continue
			}
			for _, child := range deadChildren() {
				if slices.Contains(first, child) {
					_, _ = syscall.Wait4(child.PID, nil, syscall.WNOHANG, nil)
				}
			}
		}
	}()
}

func deadChildren() (dead []ID) {
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil || info.Signo == 0 {
		return nil
	}
	for _, p := range table() {
		if p.zombie && p.parent == os.Getpid() {
			dead = append(dead, p.ID)
		}
	}
	return dead
}
