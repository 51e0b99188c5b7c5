package rigfiles

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) {
	harness.Run(t, harness.Verbs{"refused": refused, "faulty-git": faultyGit})
}

// refused runs a program, and requires the exit code and that no file of the script's has changed.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	before := fingerprint(ts)
	code := 0
	if exit, ok := ts.Exec(args[1], args[2:]...).(*exec.ExitError); ok { //nolint:errorlint // testscript does not wrap it
		code = exit.ExitCode()
	}
	if fmt.Sprint(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	after := fingerprint(ts)
	for _, file := range slices.Concat(before, after) {
		if !slices.Contains(before, file) || !slices.Contains(after, file) {
			ts.Fatalf("changed: %s", file)
		}
	}
}

// fingerprint lists each file and directory with its content. It leaves out a rig's locks and scratch, and the
// facts that a running tick keeps writing.
func fingerprint(ts *testscript.TestScript) []string {
	var all []string
	work := ts.Getenv("WORK")
	ts.Check(filepath.WalkDir(work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, work)
		for _, pattern := range []string{"/rigs/*/private", "/rigs/*/work", "/rigs/*/logs", "/rigs/*/state/facts"} {
			if skip, _ := filepath.Match(pattern, name); skip {
				return fs.SkipDir
			}
		}
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content = ts.ReadFile(path)
		}
		all = append(all, fmt.Sprintf("%s %.6x", name, sha256.Sum256([]byte(content))))
		return nil
	}))
	return all
}

// faultyGit writes $WORK/faulty/git, which runs $FAULT in place of its call number $AT, as counted in $CALLS.
func faultyGit(ts *testscript.TestScript, _ bool, _ []string) {
	git, err := exec.LookPath("git")
	ts.Check(err)
	script := "#!/bin/sh\nread n <\"$CALLS\"; echo $((n + 1)) >\"$CALLS\"\n[ $((n + 1)) = \"$AT\" ] && eval \"$FAULT\"\nexec '" + git + "' \"$@\"\n"
	ts.Check(files.Write(ts.MkAbs("faulty/git"), []byte(script), 0o755))
	ts.Setenv("CALLS", ts.MkAbs("faulty/calls"))
}
