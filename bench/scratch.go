package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// scratch is a directory with a HOME of its own, in which programs run with none of the user's environment.
type scratch struct {
	b   *bench
	dir string
	env []string
	// wrap is a command that starts each program, outside what is measured.
	wrap []string
}

func (b *bench) scratch() *scratch {
	dir := got(os.MkdirTemp(b.dir, b.section+"-"))
	writeFile(filepath.Join(dir, "home", ".gitconfig"),
		"[user]\n\tname = Operator\n\temail = operator@example.com\n[init]\n\tdefaultBranch = main\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n")
	return &scratch{b: b, dir: dir, env: []string{
		"HOME=" + filepath.Join(dir, "home"), "GITRIG_HOME=" + filepath.Join(dir, "rigs"),
		"PATH=" + b.program("") + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8",
	}}
}

func (s *scratch) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

// command prepares a program to run unmeasured, as for a server. "gitrig" is the one just built.
func (s *scratch) command(ctx context.Context, argv ...string) *exec.Cmd {
	if argv[0] == "gitrig" {
		argv = slices.Concat([]string{s.b.program("gitrig")}, argv[1:])
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// attempt runs a program to its end and returns its output and cost. Any goroutine may call it.
func (s *scratch) attempt(input string, argv ...string) (output string, c cost, err error) {
	// With files for streams, no reader's pace is in the figures.
	var streams [4]*os.File
	for i := range streams {
		if streams[i], err = os.CreateTemp(s.b.dir, "stream-"); err != nil {
			return "", c, err
		}
		defer os.Remove(streams[i].Name())
		defer streams[i].Close()
	}
	if _, err := streams[0].WriteAt([]byte(input), 0); err != nil {
		return "", c, err
	}
	cmd := s.command(s.b.ctx, slices.Concat(s.wrap, []string{s.b.program("measure")}, argv)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = streams[0], streams[1], streams[2], streams[3:]
	err = cmd.Run()
	read := func(i int) string {
		data, readErr := os.ReadFile(streams[i].Name())
		err = errors.Join(err, readErr)
		return strings.TrimSpace(string(data))
	}
	output = read(1)
	_, scanErr := fmt.Sscan(read(3), &c.wall, &c.cpu, &c.peak)
	if err != nil {
		return output, c, fmt.Errorf("%.200s: %w: %s", strings.Join(argv, " "), err, read(2))
	}
	return output, c, scanErr
}

// measure runs a program that must succeed.
func (s *scratch) measure(argv ...string) (output string, c cost) {
	output, c, err := s.attempt("", argv...)
	must(err)
	return output, c
}

// run is measure for the output alone.
func (s *scratch) run(argv ...string) string {
	output, _ := s.measure(argv...)
	return output
}

// sh runs a script, which stops at its first failure.
func (s *scratch) sh(script string) string { return s.run("sh", "-ec", script) }

// typical returns the median cost of a program that can be run again and again.
func (s *scratch) typical(argv ...string) cost {
	return repeat(s.b.size(15, 5), func(int) cost {
		_, c := s.measure(argv...)
		return c
	})
}
