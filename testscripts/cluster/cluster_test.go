//go:build real

// Package cluster_test runs rigs on a real Nomad whose nodes share neither files, processes nor a network with the rig.
package cluster_test

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitrig/pkg/cluster"
	"gitrig/pkg/control"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/host"
	"gitrig/pkg/host/hosttest"
	"gitrig/pkg/ledger"
	"gitrig/pkg/rig"
	"gitrig/pkg/text"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/mockmodel"
	"gitrig/testscripts/terminal"
)

// isolated is mockmodel.Isolated with none of the developer's own settings for Nomad or for a proxy.
func isolated(t *testing.T) bool {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "NOMAD_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	return mockmodel.Isolated(t)
}

type clusterKey struct{}

func TestScripts(t *testing.T) {
	if !isolated(t) {
		return
	}
	verbs := harness.Verbs{"nomad": nomadVerb, "files": filesVerb, "agents": agentsVerb}
	maps.Copy(verbs, terminal.Verbs())
	harness.Run(t, verbs, func(env *testscript.Env) error {
		c, err := startCluster(t, env.WorkDir)
		if c != nil {
			env.Defer(c.stop)
			env.Defer(func() {
				log, _ := os.ReadFile(filepath.Join(env.WorkDir, "rigs", "rig", "logs", "tick.log"))
				env.T().Log(text.Clip(string(log), 4000))
			})
			env.Values[clusterKey{}] = c
			env.Vars = append(slices.Concat(env.Vars, c.environ), "NOMAD="+c.address(), "DOOR="+c.door(), "NODES="+c.dir)
		}
		return err
	})
}

// nomadVerb is a script's `nomad` command:
//
//	nomad kill NODE        end the machine
//	nomad restart          start the server again, with its data, after `nomad kill server`
//	nomad cut|join NODE    take its link down, or up
//	nomad jobs             print each job's type and id
func nomadVerb(ts *testscript.TestScript, negated bool, args []string) {
	c := ts.Value(clusterKey{}).(*testCluster)
	switch {
	case !negated && len(args) == 1 && args[0] == "jobs":
		jobs, err := c.jobs()
		ts.Check(err)
		_, _ = fmt.Fprint(ts.Stdout(), jobs)
	case !negated && len(args) == 1 && args[0] == "restart":
		ts.Check(c.boot("server", 1))
	case negated || len(args) != 2 || c.machines[args[1]] == nil:
		ts.Fatalf("usage: nomad kill|cut|join NODE, or nomad jobs|restart")
	case args[0] == "kill":
		c.kill(args[1])
	default:
		ts.Check(sh("ip link set " + c.link(args[1]) + " " + map[string]string{"cut": "down", "join": "up"}[args[0]]))
	}
}

// filesVerb, as `files DEV FILE...`, copies files into DEV: gitrig.yaml with the script's addresses in it, and the
// others to projects/, where nodes find them in LIVE.
func filesVerb(ts *testscript.TestScript, _ bool, args []string) {
	fill := strings.NewReplacer("$WORK", ts.Getenv("WORK"), "$NOMAD", ts.Getenv("NOMAD"), "$DOOR", ts.Getenv("DOOR"))
	for _, name := range args[1:] {
		to := filepath.Join("projects", name)
		if filepath.Ext(name) == ".yaml" {
			to = rig.SettingsFile
		}
		ts.Check(files.Write(filepath.Join(ts.MkAbs(args[0]), to), []byte(fill.Replace(ts.ReadFile(name))), 0o644))
	}
}

// agentsVerb, as `agents PATTERN COMMAND...`, installs the real agents on both nodes and nowhere else. Their mock model
// answers each pattern with its command.
func agentsVerb(ts *testscript.TestScript, _ bool, args []string) {
	c := ts.Value(clusterKey{}).(*testCluster)
	model := mockmodel.Start(c.t)
	for rule := range slices.Chunk(args, 2) {
		model.On(regexp.MustCompile(rule[0]), rule[1])
	}
	listener, err := net.Listen("tcp", c.ip(1)+":0")
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: model.Addr})
	go func() { _ = http.Serve(listener, proxy) }()
	ts.Defer(func() { _ = listener.Close() })
	model.Addr = listener.Addr().String()
	for _, node := range []string{"a", "b"} {
		dir := filepath.Join(c.dir, node)
		ts.Check(errors.Join(os.Symlink(".", filepath.Join(dir, "home")), os.Symlink("bin", filepath.Join(dir, ".bin"))))
		model.Install(c.t, dir)
	}
}

func TestHost(t *testing.T) {
	if !isolated(t) {
		return
	}
	must := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, err := startCluster(t)
	if c != nil {
		t.Cleanup(c.stop)
	}
	must(t, err)
	for _, entry := range c.environ {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	h := home.Rig{Name: "rig", Dir: t.TempDir()}
	must(t, control.Pin(h, harness.Binary(t)))
	_, err = cluster.Listen(t.Context(), &ledger.Ledger{Home: h}, c.door())
	must(t, err)
	hosttest.Run(t, 137, func(t *testing.T) host.Host {
		panes, err := cluster.HostOf(h, rig.Nomad{Address: c.address(), Door: c.door(), Datacenters: []string{"*"}, Binary: "gitrig", CPU: 10, Memory: 10})
		must(t, err)
		return panes
	})
}
