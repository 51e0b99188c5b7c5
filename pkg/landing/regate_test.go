package landing

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/clock"
	"gitrig/pkg/forge"
	"gitrig/pkg/ledger"
	"gitrig/testscripts/forges"
	"gitrig/testscripts/harness"
	feeder "gitrig/testscripts/train"
)

// Two hundred gates would take minutes, so the line runs in this process and begins with one renewal left.
func TestRenewalsAreCappedByTheHour(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	shift := filepath.Join(dir, "clock")
	env := testscript.Env{WorkDir: dir, Vars: append(harness.Environ(t, dir), clock.ShiftVariable+"="+shift)}
	must(forges.GitHub(t).Setup(&env))
	for _, variable := range env.Vars {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	dev := feeder.Rig{Dir: dir, Env: env.Vars}
	_, err := dev.Sh(`git clone -q "$FORGE_REPO.git" outsider; gitrig init dev --repo outsider --gate true; cd dev
		echo "projects: {shop: {repo: '$FORGE_REPO.git', gate: 'true', land: pull-request, forge: {kind: github}}}" >gitrig.yaml
		echo 'limits: {host: false}' >>gitrig.yaml; printf %s "$1" >seats.json
		gitrig seats apply; git add -A; git commit -qm Settings; gitrig install`, feeder.Table)
	must(err)
	change := feeder.Change{Script: "echo a >a"}
	change.Title = "A"
	built, err := dev.Build(change)
	must(err)
	_, err = dev.Approve(built...)
	must(err)
	l, err := ledger.Open(dev.Home(), nil)
	must(err)
	ln := line{
		train:   &train{Options: Options{Runner: Local{Home: l.Home}, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}, ledger: l},
		project: "shop", board: board{home: l.Home, project: "shop"}, sightings: map[string]*sighting{},
	}
	for range renewalsAnHour - 1 {
		ln.renewals.add()
	}
	for _, step := range []struct {
		at    string
		moves bool
		want  forge.Check
	}{{at: "0m"}, {at: "2m", moves: true}, {at: "4m", moves: true, want: forge.Pending}, {at: "45m", want: forge.Pending}, {at: "61m"}} {
		if step.moves {
			_, err := dev.Sh(`cd outsider; echo "$1" >moved; git add moved; git commit -qm Moved; git push -q`, step.at)
			must(err)
		}
		must(os.WriteFile(shift, []byte(step.at), 0o600))
		for wait := goOn; wait <= goOn; {
			wait = ln.turn(t.Context())
		}
		r, err := ln.observe()
		must(err)
		tip, err := dev.Sh(`git -C outsider rev-parse HEAD`)
		must(err)
		if len(r.pulls) != 1 || r.pulls[0].Withdrawn != step.want || (r.pulls[0].Receipt.Base == tip) != (step.want == "") {
			t.Fatalf("at %s the pull requests are %+v, want one whose withdrawal is %q", step.at, r.pulls, step.want)
		}
	}
}
