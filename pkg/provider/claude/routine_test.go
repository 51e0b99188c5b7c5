package claude

import (
	"os"
	"path/filepath"
	"testing"

	"gitrig/pkg/provider"
)

func TestRoutineCommands(t *testing.T) {
	root := t.TempDir()
	t.Setenv("TMPDIR", filepath.Join(root, "tmp"))
	clone := filepath.Join(root, "clone")
	if os.Mkdir(clone, 0o700) != nil || os.Symlink(root, filepath.Join(clone, "out")) != nil {
		t.Fatal("no clone")
	}
	launch := provider.Launch{Dir: clone, Writable: []string{filepath.Join(root, "state")}, Readable: []string{filepath.Join(root, "live")}, Allowed: []string{"shop-gate --all"}}
	for routine, lines := range map[bool][]string{
		true: {
			`for f in *.go; do gofmt -l "$f"; wc -l "$f"; done`,
			`cd ../clone && git status`, `cd '` + clone + `/sub' && make 2>&1 | tail -n 5 >/dev/null`,
			`GOFLAGS=-x go test ./... >test.log`, `d=$(mktemp -d); ls $d`, `echo $HOME $(pwd)`,
			"gitrig ticket note \"$GITRIG_TICKET\" 'a\n# b'", "cat >notes.txt <<E\n$(date)\nE",
			`rm -rf build/* && mkdir build`, `X=1 shop-gate --all -v`, `X=1 ./gradlew test`, `cat ../live/CULTURE.md`,
		},
		false: {
			`touch ../outside`, `touch ~/x`, `rm -rf "$HOME/x"`, `rm -rf "$dir"/*`, `rm -r out/x`, `touch {.,..}/x`, `touch \../x`,
			`echo x >>~/.profile`, `echo x >"$file"`, `echo x >../live/CULTURE.md`, `echo x >.git/config`, `cp a --target-directory=../b`,
			`cd && rm -r x`, `cd - && rm -r x`, `cd .. && ls`, `cd sub && rm -r ../../x`, `cat $HOME/notes`, `wc <../notes`,
			`sudo make`, `echo $(curl example.com)`, `for h in a; do ssh $h; done`, "cat <<E\n$(ssh a)\nE", `$tool x`, `eval x`,
			`rm -r ../state/tickets`, `shop-gate --wipe`, `../tool`, `git() { true; }`, `git status; (`,
		},
	} {
		for _, line := range lines {
			if isRoutine(launch, clone, line) != routine {
				t.Errorf("routine should be %v: %s", routine, line)
			}
		}
	}
	if isRoutine(launch, root, "ls") {
		t.Error("a command that runs outside the clone is routine")
	}
}
