package rig

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// skill is what a skill's directory holds.
type skill struct {
	name   string // from the front matter
	digest string
	err    error  // why it cannot be delivered
	faults Faults // why an agent would pass over it
}

func (s *shelf) skill(root, dir string) skill {
	found, ok := s.skills[dir]
	if !ok {
		found = readSkill(root, dir)
		s.skills[dir] = found
	}
	return found
}

// undeclaredSkill finds a skill in the rig's own skills/, by its directory or by the name that it gives itself.
func (s *shelf) undeclaredSkill(root, id string) (string, bool) {
	if s.offered == nil {
		s.offered = map[string]string{}
		// A rig need not have the directory.
		found, _ := os.ReadDir(filepath.Join(root, skillsDir))
		for _, entry := range found {
			dir := path.Join(skillsDir, entry.Name())
			if name := s.skill(root, dir).name; name != "" && s.offered[name] == "" {
				s.offered[name] = dir
			}
			s.offered[entry.Name()] = dir
		}
	}
	dir, ok := s.offered[id]
	return dir, ok
}

func readSkill(root, dir string) skill {
	file := path.Join(dir, skillFile)
	body, err := readText(root, file)
	if err != nil {
		return skill{err: err}
	}
	var head struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	doc := &Document{File: file, foreign: true}
	if matter, _ := frontMatter(body); matter != "" {
		doc.decode([]byte(matter), &head)
	}
	// Unlike gitrig, the agents read these keys in lower case only.
	if len(doc.Faults) == 0 && (head.Name == "" || head.Description == "" || doc.At("name").path != "name" || doc.At("description").path != "description") {
		doc.Faults = Faults{{File: file, Line: 1, Text: "agents choose a skill by its front matter: start the file with a `name` and a `description`, in lower case, between two `---` lines"}}
	}
	digest, err := digestTree(os.DirFS(filepath.Join(root, dir)))
	return skill{name: head.Name, digest: digest, err: err, faults: doc.Faults}
}

// frontMatter splits a Markdown text into the YAML between two `---` lines at its start, if it has that, and the rest.
func frontMatter(markdown string) (matter, rest string) {
	matter, rest, closed := strings.Cut(markdown, "\n---")
	if !closed || !strings.HasPrefix(matter, "---") {
		return "", markdown
	}
	return matter, strings.TrimSpace(rest)
}

func digestTree(tree fs.FS) (string, error) {
	sum := sha256.New()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file, err := tree.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, _ = fmt.Fprintf(sum, "%q %d %t\n", name, info.Size(), info.Mode()&0o100 != 0)
		_, err = io.Copy(sum, file)
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
