// Package registry stands in for the pip and npm registries, on loopback.
package registry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/testscript"
)

// Serve serves a pip index at /simple and an npm registry at /npm, and returns their address. Each package is a
// program that says its name. The files of "far" are on another host, and "secret" needs a password.
// /downloads counts the files served.
func Serve(env *testscript.Env) string {
	var downloads atomic.Int64
	mux := http.NewServeMux()
	named := func(pattern string, serve func(w http.ResponseWriter, name, files string)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			switch r.PathValue("name") {
			case "greet", "greeter":
				serve(w, r.PathValue("name"), "http://"+r.Host)
			case "far":
				serve(w, "far", "http://files.example.com")
			case "secret":
				if _, password, _ := r.BasicAuth(); password != "made-up" && r.Header.Get("Authorization") != "Bearer made-up" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				serve(w, "secret", "http://"+r.Host)
			default:
				http.NotFound(w, r)
			}
		})
	}
	named("GET /simple/{name}/", func(w http.ResponseWriter, name, files string) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<!DOCTYPE html><a href="%s/wheels/%s/%[2]s-1.0-py3-none-any.whl">%[2]s-1.0-py3-none-any.whl</a>`, files, name)
	})
	named("GET /wheels/{name}/{file}", func(w http.ResponseWriter, name, _ string) { downloads.Add(1); wheel(w, name) })
	named("GET /npm/{name}", func(w http.ResponseWriter, name, files string) {
		_, _ = fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}`, name,
			manifest(name, fmt.Sprintf(`, "hasInstallScript": true, "dist": {"tarball": "%s/npm/%s/-/package.tgz"}`, files, name)))
	})
	named("GET /npm/{name}/-/package.tgz", func(w http.ResponseWriter, name, _ string) { downloads.Add(1); tarball(w, name) })
	mux.HandleFunc("GET /downloads", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, downloads.Load()) })
	server := httptest.NewServer(mux)
	env.Defer(server.Close)
	return server.Listener.Addr().String()
}

func tree(contents map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o755}
	}
	return files
}

func wheel(w io.Writer, name string) {
	info := name + "-1.0.dist-info/"
	archive := zip.NewWriter(w)
	_ = archive.AddFS(tree(map[string]string{
		name + ".py":              "def main(): print('pip " + name + "')\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\npy-" + name + " = " + name + ":main\n",
		info + "RECORD":           name + ".py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info + "entry_points.txt,,\n" + info + "RECORD,,\n",
	}))
	_ = archive.Close()
}

// manifest has an install script, which leaves a mark in HOME and one in the package.
func manifest(name, more string) string {
	return fmt.Sprintf(`{"name": %q, "version": "1.0.0", "bin": {"js-%[1]s": "index.js"}, "scripts": {"postinstall": "touch \"$HOME/mark\" mark"}%s}`, name, more)
}

func tarball(w io.Writer, name string) {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	_ = archive.AddFS(tree(map[string]string{
		"package/package.json": manifest(name, ""),
		"package/index.js":     "#!/usr/bin/env node\nconsole.log('npm " + name + "')\n",
	}))
	_, _ = archive.Close(), compressed.Close()
}
