// Package web tests the auditor, the page and the API through the binary.
package web

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/home"
	"gitrig/pkg/ledger"
	"gitrig/testscripts/harness"
)

func TestScripts(t *testing.T) { harness.Run(t, harness.Verbs{"get": get, "answers": answers}) }

// site is a rig named shop, in a scratch HOME.
type site struct {
	*testing.T
	dir  string
	env  []string
	home home.Rig
	// address and link are what `gitrig web` or `gitrig up` printed.
	address, link string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	dir := t.TempDir()
	s := &site{T: t, dir: dir, home: home.Rig{Name: "shop", Dir: filepath.Join(dir, "rigs", "shop")}}
	s.env = append(harness.Environ(t, dir), "GITRIG_CLOCK_FILE="+filepath.Join(dir, "clock"))
	t.Cleanup(func() { harness.StopRigs(t, dir, s.env) })
	s.sh(`git init -q project; echo hello >project/README; git -C project add -A; git -C project commit -qm start
		git clone -q --bare project shop.git
		gitrig init shop --repo shop.git --gate 'echo "<b>12 tests</b> passed"'`)
	return s
}

func (s *site) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *site) sh(script string, args ...string) string {
	s.Helper()
	var stderr strings.Builder
	cmd := s.command(append([]string{"sh", "-ec", script, "sh"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (s *site) write(name, content string) {
	s.check(files.Write(filepath.Join(s.dir, name), []byte(content), 0o755))
}

func (s *site) state() *ledger.Ledger { return must(ledger.Open(s.home, nil)) }

// serve runs `gitrig web` until the test ends.
func (s *site) serve(listen string) *site {
	cmd := s.command(harness.Binary(s), "web", "--listen", listen)
	cmd.Stderr = os.Stderr
	out := must(cmd.StdoutPipe())
	s.check(cmd.Start())
	s.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() })
	s.readAnnouncement(out)
	return s
}

func (s *site) readAnnouncement(out io.Reader) {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "Page:"); ok {
			s.address = strings.TrimSpace(address)
		} else if s.link, ok = strings.CutPrefix(lines.Text(), "Sign in: "); ok {
			return
		}
	}
	s.Fatal("no sign-in link was printed")
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) object() (object map[string]any) {
	return *must(&object, json.Unmarshal([]byte(r.body), &object))
}

// send makes one request and follows no redirect. Headers come in pairs.
func send(method, address, body string, headers ...string) (reply, error) {
	request := must(http.NewRequest(method, address, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(data)}, err
}

// expect makes a request such as "GET /board", and requires its status.
func (s *site) expect(status int, call, body string, headers ...string) reply {
	s.Helper()
	method, path, _ := strings.Cut(call, " ")
	got, err := send(method, s.address+path, body, headers...)
	if s.check(err); got.status != status {
		s.Fatalf("%s %.200s: status %d, want %d\n%.3000s", call, body, got.status, status, mainOf(got.body))
	}
	return got
}

// as returns the headers of a user's requests.
func (s *site) as(user string) []string {
	return []string{"Authorization", "Bearer " + s.sh(`gitrig token "$1"`, user), "Content-Type", "application/x-www-form-urlencoded"}
}

func (s *site) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("%q is missing from:\n%s", part, mainOf(text))
		}
	}
}

// mainOf leaves out what every page starts with.
func mainOf(page string) string { return page[max(0, strings.Index(page, "<main")):] }
