package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

// Patience is how long a test waits for something that should happen at once. It is generous because
// it only runs out when a test fails.
const Patience = 60 * time.Second

func usage(ts *testscript.TestScript, ok bool, form string) {
	if !ok {
		ts.Fatalf("usage: %s", form)
	}
}

// exits runs a program and requires an exact exit code.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) >= 2, "exits CODE PROGRAM [ARG...]")
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// await repeats a program until its output matches a pattern.
func await(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) >= 2, "[!] await PATTERN PROGRAM [ARG...]")
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		_ = ts.Exec(args[1], args[2:]...)
		if pattern.MatchString(ts.ReadFile("stdout")) != negated {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("gave up on %q after %s", args[0], Patience)
		}
		time.Sleep(pause)
	}
}

// capture keeps the last program's output in a variable.
func capture(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "capture VARIABLE")
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// field keeps one value of the last program's JSON output, such as seats.0.state, in a variable.
func field(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 2, "field VARIABLE PATH")
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	decoder.UseNumber()
	var value any
	ts.Check(decoder.Decode(&value))
	for key := range strings.SplitSeq(args[1], ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		value = object[key]
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		}
		if value == nil {
			ts.Fatalf("the output has no %s", args[1])
		}
	}
	ts.Setenv(args[0], fmt.Sprint(value))
}

// project commits a directory as a new repository, with a README if it has none, and makes DIR.git, a bare clone.
func project(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "project DIR")
	dir := ts.MkAbs(args[0])
	if readme := filepath.Join(dir, "README"); !files.Exists(readme) {
		ts.Check(files.Write(readme, []byte("a project\n"), 0o644))
	}
	ts.Check(ts.Exec("sh", "-ec", `cd "$0"; git init -q; git add -A; git commit -qm start; git clone -q --bare . "$0.git"`, dir))
}

// table installs a file as the rig's seats.json and turns the host limits off, as tests share a busy machine.
func table(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 2, "table DEV FILE")
	dev := ts.MkAbs(args[0])
	seats := strings.ReplaceAll(ts.ReadFile(args[1]), "$WORK", ts.Getenv("WORK"))
	ts.Check(files.Write(filepath.Join(dev, "seats.json"), []byte(seats), 0o644))
	ts.Check(ts.Exec("sh", "-ec", `cd "$0"
		grep -q '^limits:' gitrig.yaml || echo 'limits: {host: false}' >>gitrig.yaml
		gitrig seats apply; git add -A; git commit -q --allow-empty -m 'Set the table'; gitrig install`, dev))
}

// shiftClock sets how far ahead of real time every gitrig process of the script runs.
func shiftClock(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "shift-clock DURATION")
	ts.Check(files.Write(ts.Getenv("GITRIG_CLOCK_FILE"), []byte(args[0]), 0o644))
}
