package confine

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gitrig/pkg/sandbox"
	"gitrig/pkg/text"
)

// registries is where the user's own pip and npm get their packages, as the variables that would say the same.
// Their files stay out of a sandbox, since they hold tokens and settings that are no business of a seat's.
type registries map[string]string

const (
	publicPip = "https://pypi.org/simple"
	publicNpm = "https://registry.npmjs.org/"
	npmPrefix = "npm_config_"
)

// userRegistries reads the settings in the order in which each program does, so that the last wins.
func userRegistries(env []string) registries {
	get := func(name string) string { return sandbox.Getenv(env, name) }
	home := get("HOME")
	r := registries{}
	pip := map[string]string{}
	for _, file := range []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", home + "/.pip/pip.conf", home + "/Library/Application Support/pip/pip.conf",
		cmp.Or(get("XDG_CONFIG_HOME"), home+"/.config") + "/pip/pip.conf", get("PIP_CONFIG_FILE")} {
		if get("PIP_CONFIG_FILE") != os.DevNull {
			maps.Copy(pip, readINI(file, "=:"))
		}
	}
	for _, key := range []string{"index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "cert"} {
		name := "PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
		r[name] = cmp.Or(get(name), pip["install."+key], pip["global."+key])
	}
	r["PIP_INDEX_URL"] = cmp.Or(r["PIP_INDEX_URL"], get("UV_DEFAULT_INDEX"), get("UV_INDEX_URL"), publicPip)
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		r[name] = get(name)
	}

	npmVariable := func(key string) string { return cmp.Or(get(npmPrefix+key), get(strings.ToUpper(npmPrefix+key))) }
	node, _ := exec.LookPath("node")
	prefix := filepath.Dir(filepath.Dir(node))
	if prefix == "/usr" || !filepath.IsAbs(prefix) {
		prefix = "/"
	}
	npm := map[string]string{"registry": publicNpm}
	maps.Copy(npm, readINI(cmp.Or(npmVariable("globalconfig"), filepath.Join(prefix, "etc/npmrc")), "="))
	maps.Copy(npm, readINI(cmp.Or(npmVariable("userconfig"), home+"/.npmrc"), "="))
	for key, value := range npm {
		if key == "registry" || key == "cafile" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry") || strings.HasPrefix(key, "//") {
			r[npmPrefix+key] = cmp.Or(npmVariable(key), os.Expand(strings.Trim(value, `"'`), get))
		}
	}
	for _, name := range []string{"PIP_CERT", npmPrefix + "cafile"} {
		if below, ok := strings.CutPrefix(r[name], "~/"); ok {
			r[name] = filepath.Join(home, below)
		}
	}
	maps.DeleteFunc(r, func(_, value string) bool { return value == "" })
	return r
}

// readINI returns each value of a file under SECTION.KEY, or under its key alone before the first section.
func readINI(path, separators string) map[string]string {
	saved, _ := os.ReadFile(path)
	return parseINI(saved, separators)
}

func parseINI(saved []byte, separators string) map[string]string {
	data, _ := text.Decode(saved)
	values, section, key := map[string]string{}, "", ""
	for raw := range strings.Lines(string(data)) {
		line := strings.TrimSpace(raw)
		cut := strings.IndexAny(line, separators)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			section, key = strings.Trim(line, "[]")+".", ""
		case section != "" && key != "" && raw[0] != line[0] && (cut < 0 || strings.HasPrefix(line[cut:], "://") || !strings.Contains(line, "=")):
			values[key] = strings.TrimSpace(values[key] + " " + line)
		case cut > 0:
			if key = strings.TrimSpace(line[:cut]); section != "" {
				key = section + strings.ReplaceAll(strings.ToLower(key), "_", "-")
			}
			values[key] = strings.TrimSpace(line[cut+1:])
		}
	}
	return values
}

func (r registries) words() []string {
	var words []string
	for name, value := range r {
		if !isNpmSecret(name) {
			words = append(words, entries(name, value)...)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// entries splits a setting that is a list. Any other is one entry, as a path may have spaces in it.
func entries(name, value string) []string {
	switch name {
	case "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST":
		return strings.Fields(value)
	case "SSL_CERT_DIR":
		return filepath.SplitList(value)
	}
	return []string{value}
}

func isNpmSecret(name string) bool { return strings.HasPrefix(name, npmPrefix+"//") }

func (r registries) hosts() []string {
	hosts := endpoints(strings.Fields(login().ReplaceAllString(strings.Join(r.words(), " "), "://"))...)
	if slices.Contains(hosts, "pypi.org:443") {
		hosts = append(hosts, "files.pythonhosted.org:443")
	}
	return hosts
}

// files returns the certificates and the directories of packages that the settings name.
func (r registries) files() []string {
	var paths []string
	for _, word := range r.words() {
		if address, err := url.Parse(word); err == nil && address.Scheme == "file" {
			word = address.Path
		}
		if filepath.IsAbs(word) {
			paths = append(paths, word)
		}
	}
	return paths
}

// login matches the user and password of a URL, even with characters that net/url refuses and pip takes.
var login = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s]*@`) })

// variables returns the settings for pip, uv and npm inside. Only an installer gets the passwords and tokens.
func (r registries) variables(secrets bool) map[string]string {
	all := map[string]string{}
	for name, value := range r {
		if !secrets {
			value = login().ReplaceAllString(value, "://")
		}
		if secrets || !isNpmSecret(name) {
			all[name] = value
		}
	}
	for uv, pip := range map[string]string{"UV_DEFAULT_INDEX": "PIP_INDEX_URL", "UV_INDEX": "PIP_EXTRA_INDEX_URL", "UV_INSECURE_HOST": "PIP_TRUSTED_HOST"} {
		if all[pip] != "" {
			all[uv] = all[pip]
		}
	}
	if links := all["PIP_FIND_LINKS"]; links != "" {
		all["UV_FIND_LINKS"] = strings.Join(strings.Fields(links), ",")
	}
	return all
}
