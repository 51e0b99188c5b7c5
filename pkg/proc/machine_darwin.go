package proc

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Boot changes each time that the machine starts.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// workingDirectories covers, by pid, each process of the program.
func workingDirectories(program string) (map[int]string, error) {
	out, err := exec.Command("/usr/sbin/lsof", "-w", "-a", "-c", "/^"+program+"$/", "-d", "cwd", "-F", "pn").Output()
	if _, foundNone := errors.AsType[*exec.ExitError](err); foundNone {
		err = nil
	}
	places, pid := map[int]string{}, 0
	for line := range strings.Lines(string(out)) {
		switch value := strings.TrimSuffix(line[1:], "\n"); line[0] {
		case 'p':
			pid, _ = strconv.Atoi(value)
		case 'n':
			places[pid] = value
		}
	}
	return places, err
}
