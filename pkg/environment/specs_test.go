package environment

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type parser func(string) (string, *Problem)

var parsers = map[string]parser{"pip": parsePip, "npm": parseNpm, "host": parseHost, "local": parseLocal}

func TestStoredForms(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"pip": {
			"web.py": "", "Pillow": "", "a": "", "torch==2.4.0+cpu": "", "pytz==1!2024.1": "", "six===1.16.0": "", "lxml!=5.1.*,<6": "",
			"black~=24.1": "", "x>=1.0rc1.post2.dev3": "", "flask \t>= 3.0 , < 4": "flask>=3.0,<4", "attrs(>=23.1)": "attrs>=23.1",
			"uvicorn [ standard , h2 ] == v0.30": "uvicorn[standard,h2]==0.30",
		},
		"npm": {
			"JSONStream": "", "tar": "", "@types/node@22.x.x": "", "typescript@next": "", "a@~1.2": "", "a@=1.2.3-beta.1+build.5": "",
			"old@npm:@scope/new@^1": "", "vite@>= 5": "vite@>=5", "vite@^v5.1": "vite@^5.1", "vite@~>5.1": "vite@~5.1",
		},
		"host": {
			"*.github.io": "", "*.example.co.uk:8443": "", "0x.example.org": "", "Files.Example.ORG.": "files.example.org", "example.org:0443": "example.org:443",
		},
		"local": {
			"127.0.0.1:80": "", "[::1]:5432": "", "10.1.2.3:6379": "", "LocalHost:8080": "localhost:8080", "git.corp.internal:443": "",
			"[::ffff:127.0.0.1]:1": "127.0.0.1:1",
		},
	} {
		for typed, want := range cases {
			if want == "" {
				want = typed
			}
			if got, problem := parsers[kind](typed); problem != nil || got != want {
				t.Errorf("%s %q: got %q, %v; want %q", kind, typed, got, problem, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"pip": {
			"-e .": "option", "./tool": "file", "tool.ZIP": "file", "tool.tar.xz[a]": "file", "tool==1+a.whl": "file", "requirements.txt": "file",
			"git+https://example.org/a": "URL", "flask=3": "flask==3", "flask@3": "flask==3", "flask 3": "flask==3", "rich^13": "rich>=13",
			"a b": "each line", "a,b": "each line", "a>file": "version", "a>=1,": "each line", "a>=1 <2": "commas", "a>=1.*": "a>=1 or a==1.*", "a>=1+x": "local",
			"a~=5": "a~=5.0", "a[]": "extra", "a[b": "constraint", "a==": "version", "a()": "constraint", "a; os_name=='nt'": "such as a", "$(id)": "shell",
			"a|b": "constraint", "pip install a": "without `pip install`", "flаsk": "ASCII", "_a": "name", strings.Repeat("a", MaxSpec+1): "longer",
		},
		"npm": {
			"-g": "option", ".": "file", "a.tgz": "file", "a.tar@1": "file", "a/b": "repository", "a@b/c": "repository", "@scope": "name", "@scope/../a": "name",
			"a@": "version", "a@1.2.3.4": "version", "a@1.x.3": "version", "a@>latest": "version", "a@>=1 <2": "plain range", "a@1||2": "plain range",
			"vite==5": "vite@5", "vite>=5": "vite@>=5", "a@==5": "a@5", "a@npm:-g": "name", "a@npm:b@file:c": "file", "a@npm:b@npm:c": "file", "a@1@npm:b": "alias",
			"Favicon.ico": "reserves", "_a": "name", "a;b": "follow", "npm i a": "command",
		},
		"host": {
			"https://example.org/": "write example.org", "*": "wildcard", "*example.org": "wildcard", "*.co.uk": "top-level", "*.example": "top-level",
			"bücher.example": "xn--bcher-kva.example", "10.0.0.1": "--allow-local", "0x7f.0x1": "numeric", "2130706433": "numeric", "printer.local": "private",
			"a.org,b.org": "one host", ".example.org": "empty label", "-a.org": "hyphens", "a_b.org": "hyphens", "a.org:": "port", "a.org:0": "port", "a.org:+1": "port",
			strings.Repeat("a.", 126) + "org": "longer", "10.0.0.0/8": "range", "localhost:8080": "--allow-local localhost:8080", "[::1]:80": "--allow-local [::1]:80",
		},
		"local": {
			"127.0.0.1": "ADDRESS:PORT", ":80": "ADDRESS:PORT", "0.0.0.0:80": "unspecified", "169.254.0.9:80": "link-local", "[fe80::1]:80": "link-local",
			"127.1:80": "four numbers", "*.corp:80": "label", "10.0.0.0/8:80": "path",
		},
	} {
		for typed, want := range cases {
			if got, problem := parsers[kind](typed); problem == nil || !strings.Contains(problem.withoutField(), want) {
				t.Errorf("%s %q: got %q, %v; want a refusal that says %q", kind, typed, got, problem, want)
			}
		}
	}
}

// Whatever is accepted is one harmless word, and is its own stored form.
func TestAcceptedEntriesAreHarmless(t *testing.T) {
	pieces := []string{"a", "b2", "org", "1", "2.0", "v", "x", ".", ".", "-", "_", "*", "@", "@npm:", "/", ":", ":80", "[", "]", "(", ")", ",", " ", "\t",
		"==", ">=", "<", "~=", "^", "!", "+", ";", "'", "$", "|", "\x00", "é", ".tgz", "127.0.0.1"}
	starts := map[string]string{"pip": "a", "npm": "a", "host": "a.org", "local": "a:8"}
	harmless := pattern(`^[A-Za-z0-9@*\[][A-Za-z0-9._@/:*,+!^~<>=\[\]-]*$`)()
	redirect := pattern(`[<>]=?($|[^0-9=])`)()
	for kind, parse := range parsers {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			for range 50 {
				typed := rapid.SampledFrom([]string{"", starts[kind]}).Draw(t, "start") + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), "")
				stored, problem := parse(typed)
				if problem != nil {
					if problem.Cause == "" || problem.Suggestion == "" {
						t.Fatalf("%q is refused without a cause or a suggestion", typed)
					}
					continue
				}
				if again, problem := parse(stored); problem != nil || again != stored || !harmless.MatchString(stored) || redirect.MatchString(stored) {
					t.Fatalf("%q is stored as %q, and then as %q (%v)", typed, stored, again, problem)
				}
			}
		}))
	}
}

func TestReaches(t *testing.T) {
	e := Environment{NetworkingMode: Limited, AllowedHosts: []string{"example.org", "*.example.com", "git.example.net:3000"}}
	for _, c := range []struct {
		host string
		port uint16
		want bool
	}{
		{"example.org", 443, true}, {"example.org", 80, true}, {"example.org", 22, false}, {"www.example.org", 443, false},
		{"a.b.example.com", 443, true}, {"example.com", 443, false}, {"badexample.com", 443, false}, {".example.com", 443, false},
		{"example.org.example.net", 443, false}, {"git.example.net", 3000, true}, {"git.example.net", 443, false},
	} {
		if got := e.Reaches(c.host, c.port); got != c.want {
			t.Errorf("%s:%d: got %v", c.host, c.port, got)
		}
	}
}

func TestGrantSuggestsOnlyWhatEditAccepts(t *testing.T) {
	for _, c := range []struct {
		host  string
		port  uint16
		local bool
		want  string
	}{
		{"example.org", 443, false, "--allow-host example.org"}, {"example.org", 22, false, "--allow-host example.org:22"},
		{"example.org", 443, true, "--allow-local example.org:443"}, {"::1", 80, true, "--allow-local '[::1]:80'"},
		{"169.254.0.9", 80, true, ""}, {"*.example.org", 443, false, ""}, {"a.org;id", 443, false, ""},
	} {
		if got := Grant(c.host, c.port, c.local); got != c.want {
			t.Errorf("%s:%d: got %q, want %q", c.host, c.port, got, c.want)
		}
	}
}
