package proc

import (
	"fmt"
	"os"
)

// Boot changes each time that the machine starts.
func Boot() string { return bootID() }

// workingDirectories covers, by pid, each process of the program.
func workingDirectories(program string) (map[int]string, error) {
	places := map[int]string{}
	for _, p := range table() {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.PID)); string(name) == program+"\n" {
			places[p.PID], _ = os.Readlink(fmt.Sprintf("/proc/%d/cwd", p.PID))
		}
	}
	return places, nil
}
