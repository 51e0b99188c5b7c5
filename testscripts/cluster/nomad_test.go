//go:build real

package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/nomad/api"

	"gitrig/pkg/files"
	"gitrig/testscripts/harness"
	"gitrig/testscripts/manual"
	"gitrig/testscripts/mockmodel"
)

// Each agent's configuration turns off the update check, Consul, and every probe but those of its own machine.
// It gives a busy machine longer to shake hands. The limit on connections stays, as gitrig must keep under it.
const agentConfig = `
name = "%[1]s"
data_dir = "%[2]s/data"
bind_addr = "%[3]s"
advertise {
  http = "%[3]s"
  rpc = "%[3]s"
  serf = "%[3]s"
}
disable_update_check = true
limits {
  https_handshake_timeout = "60s"
  rpc_handshake_timeout = "60s"
}
acl {
  enabled = true
}
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
`

const serverConfig = `
server {
  enabled = true
  bootstrap_expect = 1
  min_heartbeat_ttl = "2s"
  heartbeat_grace = "10s"
}
tls {
  http = true
  verify_https_client = true
  ca_file = "nomad-agent-ca.pem"
  cert_file = "global-server-nomad.pem"
  key_file = "global-server-nomad-key.pem"
}
`

const clientConfig = `
client {
  enabled = true
  servers = ["%s"]
  network_interface = "lo"
  cpu_total_compute = 100000
  memory_total_mb = 100000
  gc_disk_usage_threshold = 100
  gc_inode_usage_threshold = 100
  options = {
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" {
  config {
    enabled = true
    no_cgroups = true
  }
}
`

// agentScript is a machine's first process. It hides the given directories and the control groups, waits for its
// network, and runs Nomad as a user who is not root.
const agentScript = `set -e
for hidden in /sys/fs/cgroup "$@"; do mount -t tmpfs -o mode=700 tmpfs "$hidden"; done
echo; read -r network; eval "$network"
unshare --user --map-user=1000 --map-group=1000 "$0" agent -config "$HOME/nomad.hcl" >"$HOME/nomad.log" 2>&1 &
wait`

// subnets gives each cluster addresses of its own in the test's network namespace, which has no route out.
var subnets atomic.Int32

// testCluster is a real Nomad: a server, and the clients a and b, each in network, mount and process namespaces of its own.
type testCluster struct {
	t      testing.TB
	subnet int32
	dir    string // holds each machine's HOME
	api    *api.Client
	// environ has the variables by which a user with the manual's policy reaches it.
	environ  []string
	machines map[string]*exec.Cmd
}

func (c *testCluster) ip(host int) string      { return fmt.Sprintf("10.77.%d.%d", c.subnet, host) }
func (c *testCluster) address() string         { return "https://" + c.ip(1) + ":4646" }
func (c *testCluster) door() string            { return c.ip(1) + ":4747" }
func (c *testCluster) link(node string) string { return fmt.Sprint("node", c.subnet, node) }

func sh(script string) error {
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, out)
	}
	return nil
}

// startCluster returns once both clients take jobs. Neither can see the hidden directories, nor the other's.
func startCluster(t testing.TB, hidden ...string) (*testCluster, error) {
	c := &testCluster{t: t, subnet: subnets.Add(1), machines: map[string]*exec.Cmd{}}
	var err error
	// A short path, as Nomad makes sockets far below it.
	if c.dir, err = os.MkdirTemp("", "n"); err != nil {
		return nil, err
	}
	for _, name := range []string{"server", "a", "b"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(c.dir, name, "bin"), 0o700))
	}
	if err = errors.Join(err, c.install(), c.certify(), sh("ip addr add "+c.ip(1)+"/32 dev lo")); err != nil {
		return c, err
	}
	hidden = append(hidden, "/tmp/cc-socks") // where Claude Code names its sockets by process id
	err = errors.Join(c.boot("server", 1), c.boot("a", 2, append(hidden, filepath.Join(c.dir, "b"))...), c.boot("b", 3, append(hidden, filepath.Join(c.dir, "a"))...))
	if err == nil {
		err = c.authorise()
	}
	if err == nil && !mockmodel.Eventually(func() bool { return strings.Count(c.nodes(), " ready\n") == 2 }) {
		log, _ := os.ReadFile(filepath.Join(c.dir, "a", "nomad.log"))
		err = fmt.Errorf("the clients are not ready: %s\n%s", c.nodes(), log)
	}
	return c, err
}

// certify makes the certificates of the server's API and of its users.
func (c *testCluster) certify() (err error) {
	dir := filepath.Join(c.dir, "server")
	for _, args := range [][]string{{"ca", "create"}, {"cert", "create", "-cli"}, {"cert", "create", "-server", "-additional-ipaddress", c.ip(1)}} {
		cmd := exec.Command(harness.Tool(c.t, "nomad"), append([]string{"tls"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("nomad tls: %w: %s", err, out)
		}
	}
	tls := &api.TLSConfig{CACert: dir + "/nomad-agent-ca.pem", ClientCert: dir + "/global-cli-nomad.pem", ClientKey: dir + "/global-cli-nomad-key.pem"}
	c.environ = []string{"NOMAD_CACERT=" + tls.CACert, "NOMAD_CLIENT_CERT=" + tls.ClientCert, "NOMAD_CLIENT_KEY=" + tls.ClientKey}
	c.api, err = api.NewClient(&api.Config{Address: c.address(), TLSConfig: tls})
	return err
}

// authorise keeps the new cluster's first token for the test, and makes one with the manual's policy for gitrig.
func (c *testCluster) authorise() error {
	policy, err := manual.Example("cluster", "capabilities")
	if err != nil {
		return err
	}
	var token *api.ACLToken
	if !mockmodel.Eventually(func() bool { token, _, err = c.api.ACLTokens().Bootstrap(nil); return err == nil }) {
		return err
	}
	c.api.SetSecretID(token.SecretID)
	if _, err := c.api.ACLPolicies().Upsert(&api.ACLPolicy{Name: "gitrig", Rules: policy}, nil); err != nil {
		return err
	}
	if token, _, err = c.api.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{"gitrig"}}, nil); err == nil {
		c.environ = append(c.environ, "NOMAD_TOKEN="+token.SecretID)
	}
	return err
}

// install gives node a the build under test, and node b one with another id, which must therefore fetch the rig's.
func (c *testCluster) install() error {
	program, err := os.ReadFile(harness.Binary(c.t))
	if err != nil {
		return err
	}
	id, err := exec.Command("go", "tool", "buildid", harness.Binary(c.t)).Output()
	if id = bytes.TrimSpace(id); err != nil {
		return err
	}
	// Another process writes it: a child that this one forked meanwhile would keep it open, and so too busy to run.
	write := exec.Command("sh", "-ec", `cat >"$0"; chmod +x "$0"`, filepath.Join(c.dir, "b", "bin", "gitrig"))
	write.Stdin = bytes.NewReader(bytes.Replace(program, id, bytes.Repeat([]byte("x"), len(id)), 1))
	return errors.Join(write.Run(), os.Symlink(harness.Binary(c.t), filepath.Join(c.dir, "a", "bin", "gitrig")))
}

func (c *testCluster) boot(name string, host int, hidden ...string) error {
	dir := filepath.Join(c.dir, name)
	config, args := fmt.Sprintf(agentConfig, name, dir, c.ip(host)), []string{"--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if host == 1 {
		config += serverConfig
	} else {
		config, args = config+fmt.Sprintf(clientConfig, c.ip(1)), append(args, "--net")
	}
	cmd := exec.Command("unshare", append(append(args, "sh", "-c", agentScript, harness.Tool(c.t, "nomad")), hidden...)...)
	cmd.Env = []string{"HOME=" + dir, "PATH=" + dir + "/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1", "CHECKPOINT_DISABLE=1", "NODE_NAME=" + name}
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, files.Write(filepath.Join(dir, "nomad.hcl"), []byte(config), 0o600), cmd.Start()); err != nil {
		return err
	}
	c.machines[name] = cmd
	if _, err := out.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("%s got no namespaces: %w", name, err)
	}
	network := ""
	if host != 1 {
		network = fmt.Sprintf("ip link set lo up; ip addr add %s peer %s dev uplink; ip link set uplink up", c.ip(host), c.ip(1))
		if err := sh(fmt.Sprintf("ip link add name %[1]s type veth peer name uplink netns %[2]d; ip addr add %[3]s peer %[4]s dev %[1]s; ip link set %[1]s up",
			c.link(name), cmd.Process.Pid, c.ip(1), c.ip(host))); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(in, network)
	return err
}

// kill ends a machine and every process on it.
func (c *testCluster) kill(name string) {
	if cmd := c.machines[name]; cmd != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		delete(c.machines, name)
	}
}

func (c *testCluster) stop() {
	for name := range c.machines {
		c.kill(name)
	}
	mockmodel.Eventually(func() bool { return os.RemoveAll(c.dir) == nil })
}

func (c *testCluster) nodes() (lines string) {
	nodes, _, _ := c.api.Nodes().List(nil)
	for _, node := range nodes {
		if driver := node.Drivers["raw_exec"]; driver != nil && driver.Healthy {
			lines += node.Name + " " + node.Status + "\n"
		}
	}
	return lines
}

func (c *testCluster) jobs() (lines string, err error) {
	jobs, _, err := c.api.Jobs().List(nil)
	for _, job := range jobs {
		lines += job.Type + " " + job.ID + "\n"
	}
	return lines, err
}
