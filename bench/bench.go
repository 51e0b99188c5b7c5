package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"gitrig/pkg/files"
)

// bench is one run. Its helpers return no errors: a failure ends the section, and the rest go on.
type bench struct {
	ctx   context.Context
	dir   string
	quick bool

	section  string
	cleanups []func()
	rows     [][4]string
}

// failure is the panic that ends a section. Only the section's own goroutine may raise it.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// got is must for a call that also returns a value.
func got[T any](value T, err error) T {
	must(err)
	return value
}

func (b *bench) try(s section) (err error) {
	fmt.Fprintf(os.Stderr, "%s...\n", s.name)
	b.section, b.cleanups = s.name, nil
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		switch raised := recover().(type) {
		case nil:
		case failure:
			b.row("the rest of this section", "FAILED", "")
			err = fmt.Errorf("%s: %w", s.name, raised.error)
		default:
			panic(raised)
		}
	}()
	s.run(b)
	return nil
}

// cleanup runs fn when the section ends, however it does.
func (b *bench) cleanup(fn func()) { b.cleanups = append(b.cleanups, fn) }

// program is the path of gitrig, empty or measure.
func (b *bench) program(name string) string { return filepath.Join(b.dir, "bin", name) }

// build compiles the programs as a release is compiled, and installs them by copying. Linux maps a file that is
// fresh from the linker in far larger pieces than a copy, which adds megabytes to each peak.
func (b *bench) build() {
	linked := filepath.Join(b.dir, "linked")
	cmd := exec.CommandContext(b.ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", linked+"/",
		"gitrig/cmd/gitrig", "gitrig/bench/empty", "gitrig/bench/measure")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(cmd.Run())
	must(exec.CommandContext(b.ctx, "cp", "-R", linked, b.program("")).Run())
}

// size picks between the real size of some work and its size under -quick.
func (b *bench) size(full, quick int) int {
	if b.quick {
		return quick
	}
	return full
}

// row adds a line to the table. target may be empty, or come from goal.
func (b *bench) row(work string, measured any, target string) {
	b.rows = append(b.rows, [4]string{b.section, work, fmt.Sprint(measured), target})
}

// goal words a target with its verdict.
func goal(met bool, format string, args ...any) string {
	if met {
		return "met: " + fmt.Sprintf(format, args...)
	}
	return "MISSED: " + fmt.Sprintf(format, args...)
}

// await waits for a condition, looking at the given pace.
func (b *bench) await(what string, every, limit time.Duration, done func() bool) {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(every) {
		must(b.ctx.Err())
		if time.Now().After(deadline) {
			must(fmt.Errorf("gave up waiting for %s after %s", what, limit))
		}
	}
}

func writeFile(path, content string) { must(files.Write(path, []byte(content), 0o644)) }
