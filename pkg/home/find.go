package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
)

// record ties a rig to the operator's clone. A directory without one is not a rig.
type record struct {
	Dev string `json:"dev"`
}

const recordFile = "rig.json"

// Root is the directory that holds every rig of this user.
func Root() (string, error) {
	if dir := os.Getenv("GITRIG_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "gitrig"), nil
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Invalid.Errorf("no place for rigs: set HOME or GITRIG_HOME")
	}
	return filepath.Join(dir, ".local", "state", "gitrig"), nil
}

// Named returns the place of the rig with this name, which need not exist yet.
func Named(name string) (Rig, error) {
	if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." {
		return Rig{}, fault.Invalid.Errorf("%q is not a rig's name: give the name alone, not a path", name)
	}
	root, err := Root()
	return Rig{Name: name, Dir: filepath.Join(root, name)}, err
}

// Exists reports whether the rig has been registered.
func (r Rig) Exists() bool { return files.Exists(r.path(recordFile)) }

// Register makes the rig findable and records the absolute path of its DEV.
func (r Rig) Register(dev string) error { return files.KeepJSON(r.path(recordFile), record{Dev: dev}) }

// Dev is the operator's clone of the rig's files.
func (r Rig) Dev() (string, error) {
	rec, err := files.ReadJSON[record](r.path(recordFile))
	return rec.Dev, err
}

// Find returns the rig that is named, or in GITRIG_RIG, or whose DEV holds the working directory, or the only one.
func Find(name string) (Rig, error) {
	if name = cmp.Or(name, os.Getenv("GITRIG_RIG")); name != "" {
		r, err := Named(name)
		if err == nil && !r.Exists() {
			err = fault.NotFound.Errorf("no rig named %q in %s: check --rig and GITRIG_RIG, or make it with `gitrig init`", name, filepath.Dir(r.Dir))
		}
		return r, err
	}
	rigs, err := all()
	switch {
	case err != nil:
		return Rig{}, err
	case len(rigs) == 0:
		return Rig{}, fault.NotFound.Errorf("there is no rig yet: make one with `gitrig init DIR --repo REPO --gate CMD`")
	case len(rigs) == 1:
		return rigs[0], nil
	}
	var names []string
	for _, r := range rigs {
		if r.holdsWorkingDirectory() {
			return r, nil
		}
		names = append(names, r.Name)
	}
	return Rig{}, fault.Invalid.Errorf("there are several rigs (%s): choose one with --rig NAME or GITRIG_RIG", strings.Join(names, ", "))
}

func all() ([]Rig, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing rigs: %w", err)
	}
	var rigs []Rig
	for _, entry := range entries {
		if r := (Rig{Name: entry.Name(), Dir: filepath.Join(root, entry.Name())}); r.Exists() {
			rigs = append(rigs, r)
		}
	}
	return rigs, nil
}

func (r Rig) holdsWorkingDirectory() bool {
	dev, err := r.Dev()
	if err != nil {
		return false
	}
	here, err := os.Getwd()
	return err == nil && (Within(dev, here) || Within(r.Dir, here))
}

// Within reports whether path is dir or lies below it, once links are resolved.
func Within(dir, path string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	path, pathErr := filepath.EvalSymlinks(path)
	if dirErr != nil || pathErr != nil {
		return false
	}
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
