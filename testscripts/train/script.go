package train

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/files"
)

// gate is $WORK/gate.sh. It lists each run in $WORK/runs, reads $WORK/hook.sh if there is one, waits while
// $WORK/hold exists, and fails on a file named bad* or on both of left and right.
const gate = `WORK=$(dirname "$0")
echo "$(git rev-parse HEAD)" $(ls) >>"$WORK/runs"
[ ! -e "$WORK/hook.sh" ] || . "$WORK/hook.sh"
while [ -e "$WORK/hold" ]; do echo held >"$WORK/held"; sleep 0.05; done
for file in bad*; do [ ! -e "$file" ] || { echo "FAIL: $file"; exit 1; }; done
[ ! -e left ] || [ ! -e right ] || { echo "FAIL: left and right"; exit 1; }
`

// Verbs are what a script needs to drive the train.
func Verbs() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){"rig": installRig, "approved": approved}
}

func rigOf(ts *testscript.TestScript) Rig {
	r := Rig{Dir: ts.Getenv("WORK")}
	for _, name := range []string{"HOME", "GITRIG_HOME", "PATH", "GIT_CONFIG_NOSYSTEM", "LANG", "WORK", "GITRIG_CLOCK_FILE"} {
		r.Env = append(r.Env, name+"="+ts.Getenv(name))
	}
	return r
}

// installRig is `rig REPO [KEY: VALUE]...`: it makes the rig if need be, and installs one project, shop, with those
// settings. `rig FILE.yaml` installs the projects in a file instead.
func installRig(ts *testscript.TestScript, _ bool, args []string) {
	r := rigOf(ts)
	repo := args[0]
	if !strings.Contains(repo, "://") {
		repo = ts.MkAbs(repo)
	}
	keys := append([]string{"repo: " + repo}, args[1:]...)
	if !strings.Contains(" "+strings.Join(keys, " "), " gate:") {
		keys = append(keys, "gate: sh $WORK/gate.sh")
	}
	projects := "projects:\n  shop:\n    " + strings.Join(keys, "\n    ") + "\n"
	if filepath.Ext(args[0]) == ".yaml" {
		projects = ts.ReadFile(args[0])
	}
	ts.Check(files.Write(ts.MkAbs("gate.sh"), []byte(gate), 0o644))
	table := Table
	if own, err := os.ReadFile(ts.MkAbs("seats.json")); err == nil {
		table = string(own)
	}
	_, err := r.Sh(`[ -d dev ] || { git init -q first; git -C first commit -q --allow-empty -m start; gitrig init dev --repo first --gate true; }
		cd dev; printf '%slimits: {host: false}\n' "$1" >gitrig.yaml; printf %s "$2" >seats.json
		gitrig seats apply; git add -A; git -c user.name=Operator -c user.email=operator@example.com commit -q --no-gpg-sign --allow-empty -m Settings; gitrig install`,
		strings.ReplaceAll(projects, "$WORK", r.Dir), strings.ReplaceAll(table, "$WORK", r.Dir))
	ts.Check(err)
}

// approved is `approved VARIABLE SCRIPT [wave=W] [project=P] [priority=N] [ticket=ID]`. The variable gets the
// ticket's id, and its name is the title.
func approved(ts *testscript.TestScript, _ bool, args []string) {
	change := Change{Script: args[1]}
	change.Title, change.Priority = args[0], 2
	for _, option := range args[2:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "wave":
			change.Wave = value
		case "project":
			change.Project = value
		case "priority":
			change.Priority, _ = strconv.Atoi(value)
		case "ticket":
			change.Resubmits = value
		default:
			ts.Fatalf("no option %q", key)
		}
	}
	built, err := rigOf(ts).Build(change)
	ts.Check(err)
	ids, err := rigOf(ts).Approve(built...)
	ts.Check(err)
	ts.Setenv(args[0], ids[0])
}
