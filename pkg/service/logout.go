package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"gitrig/pkg/home"
	"gitrig/pkg/text"
)

// systemdPatience bounds all that is asked of systemd, so that one that hangs keeps no rig from starting.
const systemdPatience = 20 * time.Second

// standing is what a logout means to a process. See logind.conf(5), and the example of screen in systemd-run(1).
type standing struct {
	// unit is the scope or service that holds the process. It is empty outside the user's logins, and without systemd.
	unit string
	// managed is set under the user's own manager, and unset in the scope of a login session.
	managed bool
	// lingers is set if that manager outlives the last logout.
	lingers bool
	// swept is set if a session's processes are killed with it.
	swept bool
}

func standingOf(ctx context.Context, pid int) (s standing) {
	// Each login that systemd knows has this variable, by which its manager is found.
	if os.Getenv("XDG_RUNTIME_DIR") == "" {
		return s
	}
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	if s.unit, s.managed = unitIn(string(groups), os.Getuid()); s.unit == "" {
		return s
	}
	user, logind := properties(ctx, "show-user", strconv.Itoa(os.Getuid())), properties(ctx, "show-session")
	lists := func(key string) bool { return slices.Contains(strings.Fields(logind[key]), user["Name"]) }
	s.lingers = user["Linger"] == "yes"
	switch {
	case lists("KillExcludeUsers") || logind["KillExcludeUsers"] == "" && os.Getuid() == 0:
	case logind["KillOnlyUsers"] != "":
		s.swept = lists("KillOnlyUsers")
	default:
		s.swept = logind["KillUserProcesses"] == "yes"
	}
	return s
}

// unitIn reads a process's unit from its /proc/PID/cgroup, if that unit belongs to the user's logins.
func unitIn(groups string, uid int) (unit string, managed bool) {
	for line := range strings.Lines(groups) {
		if _, group, ok := strings.Cut(strings.TrimSpace(line), fmt.Sprintf(":/user.slice/user-%d.slice/", uid)); ok &&
			(strings.HasPrefix(line, "0::") || strings.Contains(line, ":name=systemd:")) {
			return path.Base(group), strings.HasPrefix(group, "user@")
		}
	}
	return "", false
}

func properties(ctx context.Context, args ...string) map[string]string {
	out, _ := exec.CommandContext(ctx, "loginctl", args...).Output()
	all := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		all[key] = value
	}
	return all
}

func (s standing) risk() string {
	switch {
	case s.unit == "" || s.managed && s.lingers || !s.managed && !s.swept:
		return ""
	case s.managed:
		return "your logout will end the rig, as systemd then stops all your programs: run `loginctl enable-linger`"
	}
	return "your logout will end the rig, as systemd then kills all of this session: run `loginctl enable-linger`, `gitrig down` and `gitrig up`"
}

// LogoutRisk says, with the remedy, that the user's logout would end the process. Otherwise it is empty.
func LogoutRisk(ctx context.Context, pid int) string {
	ctx, cancel := context.WithTimeout(ctx, systemdPatience)
	defer cancel()
	return standingOf(ctx, pid).risk()
}

// Shelter moves this process, and so all that it goes on to start, out of the login session or the terminal's unit
// into a scope of the rig's own. It warns of a logout that would still end the rig.
func Shelter(ctx context.Context, h home.Rig, warn func(string)) {
	ctx, cancel := context.WithTimeout(ctx, systemdPatience)
	defer cancel()
	s := standingOf(ctx, os.Getpid())
	// The rig's own service, and a unit from systemd-run, may carry limits that the operator has set.
	chosen := strings.HasPrefix(s.unit, "gitrig-") || strings.HasPrefix(s.unit, "run-")
	// A session that is not swept lasts for as long as its processes, and so longer than a manager that does not linger.
	if s.unit != "" && !chosen && (s.managed || s.lingers || s.swept) {
		if err := enterScope(ctx, "gitrig-"+h.Name+"-"+rand.Text()[:8]+".scope"); err != nil {
			warn(fmt.Sprintf("the rig stays in %s, and ends if that is stopped: %v", s.unit, err))
			return
		}
		s.managed = true
	}
	if risk := s.risk(); risk != "" {
		warn(risk)
	}
}

func enterScope(ctx context.Context, name string) error {
	// Without Delegate, newer versions stop the whole scope when the kernel kills one process in it for memory.
	out, err := exec.CommandContext(ctx, "busctl", "--user", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
		"org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", name, "fail",
		"3", "PIDs", "au", "1", strconv.Itoa(os.Getpid()), "Delegate", "b", "true", "CollectMode", "s", "inactive-or-failed", "0").CombinedOutput()
	if err != nil {
		return fmt.Errorf("systemd gave it no scope (%w): %s", err, text.Line(string(out)))
	}
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if groups, _ := os.ReadFile("/proc/self/cgroup"); strings.Contains(string(groups), name) {
			return nil
		}
	}
	return fmt.Errorf("systemd did not move it to %s", name)
}
