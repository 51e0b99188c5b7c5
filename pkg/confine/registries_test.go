package confine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitrig/pkg/files"
	"gitrig/pkg/text"
)

func TestRegistriesFollowTheUsersSettings(t *testing.T) {
	home := t.TempDir()
	for name, content := range map[string]string{
		".config/pip/pip.conf": "\ufeff[global]\r\n; a comment\r\nIndex_URL: https://ann:made-up@pip.example.com/simple\r\nextra-index-url =\r\n" +
			"    https://a.example.com:8443/simple?x=1\r\n    http://b.example.com/simple\r\n[download]\r\nindex-url = https://unused.example.com\r\n",
		".npmrc": "registry = \"https://npm.example.com/\"\n@acme:registry=https://${SCOPED}/\n//npm.example.com/:_authToken=made-up\nscript-shell=/bin/zsh\n",
	} {
		if err := files.Write(filepath.Join(home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"HOME=" + home, "SCOPED=acme.example.com"}
	r := userRegistries(env)
	want := []string{"a.example.com:8443", "acme.example.com:443", "b.example.com:80", "npm.example.com:443", "pip.example.com:443"}
	if got := slices.Sorted(slices.Values(r.hosts())); !slices.Equal(got, want) {
		t.Errorf("hosts %v, want %v", got, want)
	}
	if seat, installer := fmt.Sprint(r.variables(false)), fmt.Sprint(r.variables(true)); strings.Contains(seat, "made-up") ||
		strings.Count(installer, "made-up") != 3 || strings.Contains(installer, "zsh") {
		t.Errorf("a seat gets %s\nan installer gets %s", seat, installer)
	}
	hosts := userRegistries(append(env, "PIP_INDEX_URL="+publicPip, "NPM_CONFIG_REGISTRY=http://127.0.0.1:4873")).hosts()
	if !slices.Contains(hosts, "files.pythonhosted.org:443") || !slices.Contains(hosts, "127.0.0.1:4873") || slices.Contains(hosts, "npm.example.com:443") {
		t.Errorf("variables do not outrank the files: %v", hosts)
	}
}

func TestPathsInTheSettingsStayWhole(t *testing.T) {
	r := userRegistries([]string{
		"HOME=/home/ann lee", "PIP_CONFIG_FILE=/dev/null", "npm_config_globalconfig=/dev/null", "PIP_CERT=~/pip.pem",
		"SSL_CERT_FILE=/home/ann lee/ca.pem", "SSL_CERT_DIR=/certs/a:/certs/b c", "PIP_FIND_LINKS=/wheels file:///more%20wheels",
	})
	want := []string{"/certs/a", "/certs/b c", "/home/ann lee/ca.pem", "/home/ann lee/pip.pem", "/more wheels", "/wheels"}
	if got := slices.Sorted(slices.Values(r.files())); !slices.Equal(got, want) {
		t.Errorf("a sandbox is shown %q, want %q", got, want)
	}
}

// However a password is spelt, a seat gets the registry without it, in a file as people save it.
func FuzzPipSettings(f *testing.F) {
	f.Add("made-up", "[install]\nno-index = 1")
	f.Add("100%^{sure}@#", "; a comment\n  [")
	f.Fuzz(func(t *testing.T, password, before string) {
		if strings.ContainsFunc(password, func(r rune) bool { return r <= ' ' || r > '~' || r == '/' }) || text.Safe(before) != before {
			return
		}
		file := "[other]\n" + before + "\n[global]\nindex-url = https://ann:" + password + "@pip.example.com/simple\n"
		values := parseINI([]byte(file), "=:")
		if saved := parseINI([]byte("\ufeff"+strings.ReplaceAll(file, "\n", "\r\n")), "=:"); !maps.Equal(saved, values) {
			t.Errorf("with a BOM and CRLF it is %q, and without them %q", saved, values)
		}
		r := registries{"PIP_INDEX_URL": values["global.index-url"]}
		if got := r.variables(false)["PIP_INDEX_URL"]; got != "https://pip.example.com/simple" || !slices.Equal(r.hosts(), []string{"pip.example.com:443"}) {
			t.Errorf("a seat gets %q, and may reach %q", got, r.hosts())
		}
	})
}
