package forges

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gitrig/pkg/forge"
	"gitrig/testscripts/harness"
)

const giteaConfig = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[log]
LEVEL = Warn
`

// nobody runs Gitea when the tests run as root, which it refuses.
const nobody = 65534

// Gitea starts a real Gitea that lasts as long as the test. That takes seconds, so share it among subtests.
func Gitea(t testing.TB) Server {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "gitea-")
	must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	config := filepath.Join(dir, "app.ini")
	must(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, listener.Addr().(*net.TCPAddr).Port, dir), 0o600))
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(os.Chown(dir, nobody, nobody))
		must(os.Chown(config, nobody, nobody))
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(harness.Tool(t, "gitea"), append(args, "--config", config)...)
		cmd.Dir, cmd.SysProcAttr = dir, attributes
		cmd.Env = []string{"HOME=" + dir, "GITEA_WORK_DIR=" + dir, "USER=gitea", "PATH=/usr/local/bin:/usr/bin:/bin"}
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("migrate")
	run("admin", "user", "create", "--admin", "--username", Owner, "--password", "made-up-password", "--email", "op@example.test", "--must-change-password=false")
	s := Server{Kind: forge.Gitea, URL: "http://" + listener.Addr().String()}
	s.Token = run("admin", "user", "generate-access-token", "--username", Owner, "--token-name", "tests", "--scopes", "write:repository,write:issue,write:user", "--raw")

	web := command("web")
	must(listener.Close())
	must(web.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-web.Process.Pid, syscall.SIGKILL)
		_ = web.Wait()
	})
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(100 * time.Millisecond) {
		if _, err = s.Call(http.MethodGet, "/user", nil); err == nil || time.Now().After(deadline) {
			must(err)
			return s
		}
	}
}
