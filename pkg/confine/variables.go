package confine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitrig/pkg/clock"
	"gitrig/pkg/sandbox"
)

// toolchains say where tools are installed, without which a PATH that works for the operator would not work in a seat.
var toolchains = []string{
	"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR",
	"DEVELOPER_DIR", "SDKROOT", "DOTNET_ROOT", "ANDROID_HOME",
}

// Inherited lists the operator's variables that a seat gets, confined or not. No key is among them, so none can switch billing.
func Inherited() []string {
	return append([]string{
		"HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR",
		"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
		"GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", clock.ShiftVariable,
		"GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOPROXY", "GOPRIVATE", "GOTOOLCHAIN", "CARGO_HOME",
	}, toolchains...)
}

func toolchainDirs() []string {
	var dirs []string
	for _, name := range toolchains {
		dirs = append(dirs, os.Getenv(name))
	}
	return dirs
}

// cacheVariables points the common build tools at dir, if there is one.
func cacheVariables(dir string) []string {
	if dir == "" {
		return nil
	}
	// Without this flag, nobody could remove the seat's directory.
	env := []string{strings.TrimSpace("GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"))}
	for name, sub := range map[string]string{
		"XDG_CACHE_HOME": "", "npm_config_cache": "npm", "GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "CARGO_HOME": "cargo",
	} {
		env = append(env, name+"="+filepath.Join(dir, sub))
	}
	return env
}

// largeFileVariables adds to env what `git lfs install` puts in the user's git config, which is out of sight.
// The mirror cannot be written, so the rig takes the files from the clone at each push.
func largeFileVariables(env []string) []string {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return nil
	}
	added := []string{"GIT_LFS_SKIP_PUSH=1"}
	count, _ := strconv.Atoi(sandbox.Getenv(env, "GIT_CONFIG_COUNT"))
	for key, value := range map[string]string{"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f", "process": "git-lfs filter-process", "required": "true"} {
		added = append(added, fmt.Sprintf("GIT_CONFIG_KEY_%d=filter.lfs.%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(added, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// listed drops from env, or from this process's own if env is nil, what was merely inherited and a seat would not get.
func (c *Cell) listed(env []string) []string {
	own := os.Environ()
	if env == nil {
		env = own
	}
	kept := append(Inherited(), "PATH", "TERM", "CI", "GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS", "GITRIG_HOME", "GITRIG_RIG", "GITRIG_LIVE")
	for _, project := range c.rig.Projects {
		for name, value := range project.GateEnv {
			// The operator wrote this value into the rig's files, which every seat reads.
			if os.Getenv(name) == value {
				kept = append(kept, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, seats := c.seat.Env[name]
		return !seats && !slices.Contains(kept, name) && slices.Contains(own, entry)
	})
}
