// Package proc identifies and ends the processes that the rig started, and no others.
package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ID names one process for good: a reused pid has another start.
type ID struct {
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

type process struct {
	ID
	parent int
	zombie bool
}

// Of returns the identity of the process that has this pid now, or the zero ID.
func Of(pid int) ID {
	p, _ := inspect(pid)
	return p.ID
}

// Alive reports whether the process is still running.
func (id ID) Alive() bool {
	if id.PID <= 0 {
		return false
	}
	p, ok := inspect(id.PID)
	return ok && p.ID == id && !p.zombie
}

// Signal signals the process if it is still the same one.
func (id ID) Signal(signal syscall.Signal) {
	if id.Alive() {
		_ = syscall.Kill(id.PID, signal)
	}
}

// Mark is a random token in the environment of a process and of all that it starts. It finds those
// that have detached, even after their supervisor has died.
type Mark string

// NewMark returns a mark that no process has.
func NewMark() Mark { return Mark(rand.Text()) }

const markPrefix = "GITRIG_MARK_"

// Variable is the entry to add to a command's environment. Marks nest, as each has a name of its own.
func (m Mark) Variable() string { return markPrefix + string(m) + "=1" }

// IsMark reports whether an entry of an environment is a mark.
func IsMark(entry string) bool { return strings.HasPrefix(entry, markPrefix) }

// Family is some recorded processes, those that carry some marks, and all their descendants.
type Family struct {
	Roots []ID
	Marks []Mark
}

// Members lists the family's living processes, leaving out this one.
func (f Family) Members() []ID {
	var members []process
	children := map[int][]process{}
	for _, p := range table() {
		if slices.Contains(f.Roots, p.ID) || f.marks(p) {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	var living []ID
	for i := 0; i < len(members); i++ {
		p := members[i]
		members = append(members, children[p.PID]...)
		if !p.zombie && p.PID != os.Getpid() {
			living = append(living, p.ID)
		}
	}
	return living
}

func (f Family) marks(p process) bool {
	if len(f.Marks) == 0 || p.zombie {
		return false
	}
	env := environment(p.PID)
	return strings.Contains(env, markPrefix) && slices.ContainsFunc(f.Marks, func(m Mark) bool {
		return m != "" && strings.Contains(env, "\x00"+m.Variable()+"\x00")
	})
}

// End asks the family to stop, kills what is left after the grace, and returns any that survive even that.
func (f Family) End(grace time.Duration) (survivors []ID) {
	const killRounds = 5
	signal := syscall.SIGTERM
	for range 1 + killRounds {
		members := f.Members()
		if len(members) == 0 {
			return nil
		}
		// A child whose parent dies first is no longer a descendant, so each becomes a root.
		f.Roots = slices.Concat(f.Roots, members)
		for _, member := range members {
			member.Signal(signal)
		}
		for deadline := time.Now().Add(grace); time.Now().Before(deadline) && slices.ContainsFunc(members, ID.Alive); {
			time.Sleep(5 * time.Millisecond)
		}
		signal, grace = syscall.SIGKILL, time.Second
	}
	return f.Members()
}

// Survived returns an error that lists the survivors of [Family.End], or nil if there are none.
func Survived(survivors []ID) (err error) {
	for _, survivor := range survivors {
		err = errors.Join(err, fmt.Errorf("process %[1]d, which a seat started, could not be ended and is left to you: `ps -f -p %[1]d` shows what and whose it is", survivor.PID))
	}
	return err
}

// Grace is how long a process gets to stop by itself.
const Grace = 2 * time.Second

// Run runs a command until it exits or ctx ends, and then ends all that it started. The caller can record
// the mark beforehand, to clean up with a Family if it is killed itself.
func Run(ctx context.Context, cmd *exec.Cmd, mark Mark) error {
	cmd.Env = append(cmd.Environ(), mark.Variable())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// A child that keeps the output open must not keep the command from ending. What is unread by then is lost,
	// so a busy machine gets time to read it.
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	family := Family{Roots: []ID{Of(cmd.Process.Pid)}, Marks: []Mark{mark}}
	stop := context.AfterFunc(ctx, func() { family.End(Grace) })
	err := cmd.Wait()
	stop()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	family.End(Grace)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil
	}
	return err
}

// Detach starts a command in a session of its own, so that it outlives the caller and its terminal.
func Detach(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
