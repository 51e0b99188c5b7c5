// Command measure runs a program and writes its cost to descriptor 3: wall and CPU nanoseconds, then peak bytes.
//
// The kernel counts a parent's memory in its child's peak, so the benchmark starts programs through this small one.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	syscall.CloseOnExec(3)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	err := cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if state == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(127)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	fmt.Fprintln(os.NewFile(3, "cost"), int64(wall), int64(state.UserTime()+state.SystemTime()), peak)
	os.Exit(state.ExitCode())
}
