package sandbox

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// exposure is what a command finds at a path. Where one path is given two, the later in this list wins.
type exposure int

const (
	readable exposure = iota + 1
	hidden
	scratch // empty, writable and gone afterwards
	socketDir
	writable
)

func (e exposure) showsHost() bool { return e == readable || e == socketDir || e == writable }

// view is a command's file system: real paths with their exposure, and the links that lead to them.
type view struct {
	paths map[string]exposure
	links map[string]string
}

func newView(p Policy, system []string) *view {
	v := &view{paths: map[string]exposure{}, links: map[string]string{}}
	v.add(readable, system...)
	// What is writable is readable already, and its links are the command's to choose.
	v.add(readable, slices.DeleteFunc(slices.Clone(p.Read), func(path string) bool {
		return slices.ContainsFunc(p.Write, func(dir string) bool { return Below(dir, path) })
	})...)
	v.add(hidden, p.Hide...)
	v.add(writable, p.Write...)
	for _, link := range p.Links {
		v.resolve(link)
	}
	for _, socket := range p.Sockets {
		v.add(socketDir, filepath.Dir(socket))
	}
	return v
}

func (v *view) add(e exposure, paths ...string) {
	for _, path := range paths {
		resolved, exists := v.resolve(path)
		if resolved != "/" && !isKernels(resolved) && filepath.IsAbs(path) && (exists || e == scratch) {
			v.paths[resolved] = max(v.paths[resolved], e)
		}
	}
}

// isKernels reports whether a path is among those that a sandbox has its own of.
func isKernels(path string) bool {
	return Below("/proc", path) || Below("/dev", path) && !strings.HasPrefix(path, "/dev/shm/")
}

// maxLinks is where the kernel too gives up.
const maxLinks = 40

// resolve is filepath.EvalSymlinks that keeps each link on the way, so that the path works inside as it was given.
func (v *view) resolve(path string) (resolved string, exists bool) {
	resolved, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil || followed > maxLinks {
			return filepath.Join(next, filepath.Join(rest...)), false
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		to, _ := os.Readlink(next)
		v.links[next], rest = to, append(strings.Split(to, "/"), rest...)
		if followed++; filepath.IsAbs(to) {
			resolved = "/"
		}
	}
	return resolved, true
}

// around returns the exposure of the directory that holds a real path, or 0 if nothing above it is in the view.
func (v *view) around(path string) exposure {
	for path != "/" {
		path = filepath.Dir(path)
		if e, ok := v.paths[path]; ok {
			return e
		}
	}
	return 0
}

// ordered returns the paths that change anything, each after those that hold it.
func (v *view) ordered() []string {
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(v.paths)), func(path string) bool {
		e, outer := v.paths[path], v.around(path)
		// A mount within a writable directory would stand where the command could have left a link.
		return e == outer && e != scratch || e == readable && outer == writable
	})
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return paths
}

// Below reports whether path is dir or lies below it, going by their spelling alone.
func Below(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
