package sandbox

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitrig/pkg/files"
)

func TestOnlyOutsideAddressesArePublic(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("198.51.100.7"), netip.MustParseAddr("2001:db8::7")}
	for want, addresses := range map[bool]string{
		true: "203.0.113.10 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.10 64:ff9b::203.0.113.10",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255
			198.51.100.7 ::ffff:198.51.100.7 2001:db8::7 :: ::1 fe80::1 fe80::1%lo fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
			64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := isPublic(netip.MustParseAddr(address), own); got != want {
				t.Errorf("%s: public is %v", address, got)
			}
		}
	}
}

func TestAGrantedNameCannotLeadToALinkLocalAddress(t *testing.T) {
	n := Network{Access: func(host string, _ uint16) Access { return map[string]Access{"db.corp": Granted}[host] }}
	for address, admitted := range map[string]bool{"10.0.0.1": true, "127.0.0.1": true, "169.254.0.9": false, "fe80::1": false} {
		if err := n.admit(target{"db.corp", 80}, netip.MustParseAddr(address)); (err == nil) != admitted {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestTheProxyRefusesStrangersAndNonsense(t *testing.T) {
	var blocked []Block
	login := url.UserPassword("gitrig", "made-up")
	p := newProxy(Network{Access: func(string, uint16) Access { return Closed }, Blocked: func(b Block) { blocked = append(blocked, b) }}, login)
	for _, c := range []struct {
		address string
		user    *url.Userinfo
		want    int
	}{
		{"http://a.example.com", url.UserPassword("gitrig", "wrong"), http.StatusProxyAuthRequired},
		{"http://A.example.com.", login, http.StatusForbidden},
		{"/no-host", login, http.StatusBadRequest},
		{"http://a.example.com:0", login, http.StatusBadRequest},
		{"http://a$(b).example.com", login, http.StatusBadRequest},
		{"ftp://a.example.com", login, http.StatusBadRequest},
	} {
		request, answer := httptest.NewRequest(http.MethodGet, c.address, nil), httptest.NewRecorder()
		request.Header.Set("Proxy-Authorization", basicAuthorization(c.user))
		if p.ServeHTTP(answer, request); answer.Code != c.want {
			t.Errorf("%s: got %d, want %d", c.address, answer.Code, c.want)
		}
	}
	if !slices.Equal(blocked, []Block{{Host: "a.example.com", Port: 80}}) {
		t.Errorf("blocked %v", blocked)
	}
}

// plant makes a directory of programs and of links, written "name -> target".
func plant(t *testing.T, entries ...string) string {
	t.Helper()
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for _, entry := range entries {
		name, to, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(root, name)
		err := files.Write(path, nil, 0o755)
		if isLink {
			_ = os.Remove(path)
			err = os.Symlink(strings.ReplaceAll(to, "ROOT", root), path)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestToolsGivesProgramsAndNotWhatLiesBesideThem(t *testing.T) {
	home := plant(t,
		".nvm/v22/bin/node", ".nvm/v22/include/node/node.h", ".nvm/v22/share/doc", ".nvm/alias",
		".cargo/bin/rustup", ".cargo/credentials.toml", ".rustup/toolchains/rustc",
		".local/bin/agent -> ROOT/.local/share/agent/current", ".local/share/agent/current -> 2.0", ".local/share/agent/2.0", ".local/share/keyring",
		".local/bin/js -> ../../.npm/node_modules/js/cli.js", ".npm/node_modules/js/cli.js", ".npm/node_modules/needed/index.js",
		".local/bin/planted -> ROOT/clone/tool", "clone/tool -> ../.ssh/key", "clone/bin -> ../.ssh", ".ssh/key",
		"bin/mine", "lib/papers",
	)
	var path []string
	for _, dir := range []string{".nvm/v22/bin", ".cargo/bin", ".local/bin", "bin", "clone/bin", "absent"} {
		path = append(path, filepath.Join(home, dir))
	}
	v := newView(Policy{Read: Tools(strings.Join(append(path, ".", ""), ":"), home, []string{filepath.Join(home, "clone")})}, nil)
	for want, names := range map[bool]string{
		true:  ".nvm/v22/share/doc .rustup/toolchains/rustc .local/share/agent/2.0 .npm/node_modules/needed/index.js bin/mine",
		false: ".nvm/alias .cargo/credentials.toml .local/share/keyring .ssh/key lib/papers",
	} {
		for name := range strings.FieldsSeq(names) {
			if file := filepath.Join(home, name); (v.paths[file] == readable || v.around(file) == readable) != want {
				t.Errorf("%s: readable is %v", name, !want)
			}
		}
	}
	if v.links[filepath.Join(home, ".local/share/agent/current")] != "2.0" {
		t.Errorf("a link on the way to a program is missing from %v", v.links)
	}
}

func TestTheSeatbeltProfileTakesPathsAsParametersDeepestLast(t *testing.T) {
	const clone = `home/seat") (allow default) ("`
	root := plant(t, clone+"/file", "home/door/socket", "home/login.json")
	args := seatbeltArguments(Policy{
		Env: []string{"HOME=" + root + "/home"}, Read: []string{root}, Write: []string{filepath.Join(root, clone)},
		Sockets: []string{root + "/home/door/socket"}, Shared: []string{root + "/home/login.json"},
		Network: Network{Local: []string{"127.0.0.1:5432", "10.0.0.1:6379"}},
	}, "127.0.0.1:4000")
	profile := args[len(args)-2]
	if strings.Contains(profile, root) || strings.Contains(profile, "6379") || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Fatalf("profile:\n%s", profile)
	}
	rest := profile
	for _, rule := range [][2]string{
		{"(allow file-read* (subpath ", ""}, {"(deny file-read* file-write* (subpath ", "home"},
		{"(allow network-outbound (remote unix-socket (subpath ", "home/door"}, {"(allow file-read* file-write* (subpath ", clone},
		{"(allow file-read* file-write-data (literal ", "home/login.json"},
	} {
		i := slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "="+filepath.Join(root, rule[1])) })
		name, _, _ := strings.Cut(strings.TrimPrefix(args[max(i, 0)], "-D"), "=")
		var found bool
		if _, rest, found = strings.Cut(rest, rule[0]+`(param "`+name+`")`); !found || i < 0 {
			t.Fatalf("%s%s is missing or out of order in\n%s", rule[0], rule[1], profile)
		}
	}
	if !strings.Contains(rest, `"localhost:4000"`) || !strings.Contains(rest, `"localhost:5432"`) {
		t.Errorf("the proxy or the grant is closed:\n%s", rest)
	}
}
