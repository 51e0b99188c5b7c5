package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/files"
)

// Tools returns what must be readable for the programs on a PATH to run, wherever they are installed. It gives
// programs and libraries, and not the settings beside them. It looks at nothing below the untrusted directories.
func Tools(path, home string, untrusted []string) []string {
	t := toolFinder{home: home, seen: map[string]bool{}}
	for _, dir := range untrusted {
		resolved, _ := filepath.EvalSymlinks(dir)
		t.untrusted = append(t.untrusted, dir, resolved)
	}
	for _, dir := range filepath.SplitList(path) {
		t.directory(filepath.Clean(dir))
	}
	return t.found
}

type toolFinder struct {
	home      string
	untrusted []string
	seen      map[string]bool
	found     []string
}

// trusts reports whether a path exists and never passes through a place where a confined command could put a link.
func (t *toolFinder) trusts(path string) (resolved string, ok bool) {
	trail := view{links: map[string]string{}}
	resolved, exists := trail.resolve(path)
	return resolved, exists && filepath.IsAbs(path) && !slices.ContainsFunc(t.untrusted, func(dir string) bool {
		for link := range trail.links {
			if Below(dir, link) {
				return true
			}
		}
		return Below(dir, resolved)
	})
}

func (t *toolFinder) directory(dir string) {
	if t.seen[dir] || slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, dir) {
		return
	}
	t.seen[dir] = true
	resolved, ok := t.trusts(dir)
	if !ok {
		return
	}
	beside := t.installation(resolved)
	t.found = append(append(t.found, dir), beside...)
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(resolved, entry.Name())
		to, _ := os.Readlink(link)
		if filepath.IsAbs(to) || !slices.ContainsFunc(beside, func(dir string) bool { return Below(dir, filepath.Join(resolved, to)) }) {
			t.program(link)
		}
	}
}

// program adds what a link on the PATH leads to.
func (t *toolFinder) program(link string) {
	resolved, ok := t.trusts(link)
	if info, err := os.Stat(resolved); !ok || err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	t.found = append(t.found, link)
	if before, _, ok := strings.Cut(resolved, "/node_modules/"); ok {
		t.found = append(t.found, before+"/node_modules")
	} else if dir := filepath.Dir(resolved); filepath.Base(dir) == "bin" {
		t.directory(dir)
	}
}

// installation returns the rest of the installation that a directory of programs belongs to.
func (t *toolFinder) installation(dir string) []string {
	prefix := filepath.Dir(dir)
	if prefix == t.home || !slices.Contains([]string{"bin", "sbin", "shims", ".bin"}, filepath.Base(dir)) {
		return nil
	}
	if filepath.Base(prefix) == "node_modules" {
		return []string{prefix}
	}
	// Each of these marks a directory that holds a toolchain and nothing else: conda, a Python environment, Go,
	// Homebrew, Node, a JDK, and the version managers.
	for _, mark := range []string{"conda-meta", "pyvenv.cfg", "go.env", "Cellar", "include/node", "lib/jrt-fs.jar", "shims"} {
		if files.Exists(filepath.Join(prefix, mark)) {
			return []string{prefix}
		}
	}
	parts := []string{filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec"), filepath.Join(prefix, "include")}
	if files.Exists(filepath.Join(dir, "rustup")) {
		parts = append(parts, filepath.Join(t.home, ".rustup"))
	}
	return parts
}
