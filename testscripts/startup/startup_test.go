// Package startup_test guards what keeps each command's memory small. `make bench` measures it.
package startup_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"gitrig/testscripts/harness"
)

func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	binary, err := os.ReadFile(harness.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	linked := func(function string) bool { return bytes.Contains(binary, []byte("\x00"+function+"\x00")) }
	if !linked("reflect.Value.Field") {
		t.Fatal("the binary's function names cannot be read this way")
	}
	if linked("reflect.Value.Method") {
		t.Error("something looks methods up by reflection, as text/template and cobra's templates do, so the linker keeps them all: " +
			"find it with `go build -ldflags=-dumpdep ./cmd/gitrig 2>&1 | grep 'ReflectMethod> ->'`")
	}
}

func TestTheStackGrowsBeforeAnyLibraryStarts(t *testing.T) {
	cmd := exec.Command(harness.Binary(t), "version")
	cmd.Env = append(harness.Environ(t, t.TempDir()), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, trace)
	}
	stack, library := bytes.Index(trace, []byte("init gitrig/pkg/stack ")), regexp.MustCompile(`init \w+\.\w+/`).FindIndex(trace)
	if stack < 0 || library == nil || library[0] < stack {
		t.Errorf("pkg/stack does not come before every library:\n%s", trace)
	}
}
