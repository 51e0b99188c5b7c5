package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/home"
)

// The limits of an import.
const (
	maxImportBytes   = 64 << 20
	maxImportEntries = 10_000
)

// relocatedAgents takes the agents that lie outside the spec's directory.
const relocatedAgents = "agents/imported"

// Gathered is an OpenRig spec with all the files that it names, laid out as a rig that stands alone.
type Gathered struct {
	Files  map[string]File
	Agents []string // the directory of each agent that is referred to, present or not
	Notes  Faults   // what was not copied, and why
}

// File is a file's content and mode.
type File struct {
	Data       []byte
	Executable bool
}

// Write puts the file at a path, with the modes that a checkout would give it and the directories above it.
func (f File) Write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if f.Executable {
		return files.Write(path, f.Data, 0o755)
	}
	return files.Write(path, f.Data, 0o644)
}

// Gather reads the spec at file and all that it names. What is missing is left for Review to name.
// A spec without a name gets the given one.
func Gather(file, name string) (*Gathered, error) {
	saved, err := readLimited(file)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %s", file, describeSource(err))
	}
	spec := decodeSpec(file, saved)
	if err := spec.doc.Faults.Err(); err != nil {
		return nil, err
	}
	if n := len(spec.members); n == 0 || n > MaxSeats {
		return nil, fault.Invalid.Errorf("%s has %d members under `pods`, and a rig needs 1 to %d: give an OpenRig rig spec, not an agent's or the old form with `nodes`", file, n, MaxSeats)
	}
	root, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	g := &gatherer{Gathered: Gathered{Files: map[string]File{}}, root: root, placed: map[string]string{}, taken: map[string]bool{}}
	top := site{from: root, to: "."}
	g.copyStartup(top, spec.Startup)
	g.copyNamed(top, spec.CultureFile, skillsDir)
	for _, doc := range spec.Docs {
		g.copyNamed(top, doc.Path)
	}
	for _, m := range spec.Members() {
		g.copyStartup(top, m.Pod.Startup, m.Startup)
		g.copyNamed(top, m.PromptFile)
	}
	saved, err = rewrite(file, saved, func(node *yaml.Node) *yaml.Node {
		if spec.Name == "" {
			node = withText(node, "name", name)
		}
		return withEach(node, "pods", func(pod *yaml.Node) *yaml.Node {
			return withEach(pod, "members", func(member *yaml.Node) *yaml.Node { return g.follow(top, member, "agent_ref") })
		})
	})
	g.Files[SpecFile] = File{Data: saved}
	if g.bytes > maxImportBytes || g.entries > maxImportEntries {
		return nil, fault.Invalid.Errorf("%s names more than %d MiB or %d files, which is the limit: take large files out of its skills", file, maxImportBytes>>20, maxImportEntries)
	}
	return &g.Gathered, err
}

func describeSource(err error) string {
	if os.IsNotExist(err) {
		return "there is no such file: give the path of an OpenRig rig.yaml"
	}
	return describe(err)
}

type gatherer struct {
	Gathered
	root    string
	placed  map[string]string // the directory in the rig of each agent, by its source
	taken   map[string]bool
	bytes   int64
	entries int
}

// site is a directory from which paths start, as it is in the source and in the rig.
type site struct{ from, to string }

// follow gathers the agent that a key refers to, and points the key at its place in the rig.
func (g *gatherer) follow(at site, node *yaml.Node, key string) *yaml.Node {
	kind, target, _ := strings.Cut(textOf(node, key), ":")
	if kind != "local" && kind != "path" {
		return node
	}
	source := filepath.Clean(strings.ReplaceAll(ExpandHome(target), `\`, "/"))
	if !filepath.IsAbs(source) {
		source = filepath.Join(at.from, source)
	}
	dir, known := g.placed[source]
	if !known {
		dir = g.place(source)
		g.placed[source], g.Agents = dir, append(g.Agents, dir)
		g.copyAgent(site{from: source, to: dir})
	}
	if kind == "local" && path.Join(at.to, target) == dir {
		return node
	}
	// Both are clean paths below the rig, so one always leads to the other.
	relative, _ := filepath.Rel(at.to, dir)
	return withText(node, key, "local:"+relative)
}

func (g *gatherer) place(source string) string {
	dir, err := filepath.Rel(g.root, source)
	if err == nil && filepath.IsLocal(dir) && !isReserved(dir) && !strings.HasPrefix(dir, relocatedAgents) {
		return dir
	}
	return unusedName(path.Join(relocatedAgents, Slug(filepath.Base(source), "agent")), g.taken)
}

func (g *gatherer) copyAgent(at site) {
	g.copyNamed(at, agentFile)
	file := path.Join(at.to, agentFile)
	copied, found := g.Files[file]
	if !found {
		return
	}
	var a agent
	(&Document{File: file, foreign: true}).decode(copied.Data, &a)
	for _, r := range slices.Concat(a.Resources.Guidance, a.Resources.Skills, a.Resources.Subagents) {
		g.copyNamed(at, r.Path)
	}
	for _, r := range a.Resources.Plugins {
		for _, part := range []string{skillsDir, subagentsDir, commandsDir} {
			g.copyNamed(at, path.Join(r.Source.Path, part))
		}
	}
	g.copyStartup(at, a.Startup)
	for _, p := range a.Profiles {
		g.copyStartup(at, p.Startup)
	}
	// A file that does not parse is copied as it is, and disables its seats.
	if data, err := rewrite(file, copied.Data, func(node *yaml.Node) *yaml.Node {
		return withEach(node, "imports", func(wanted *yaml.Node) *yaml.Node { return g.follow(at, wanted, "ref") })
	}); err == nil {
		g.Files[file] = File{Data: data}
	}
}

func (g *gatherer) copyStartup(at site, blocks ...startup) {
	for _, block := range blocks {
		for _, file := range block.Files {
			g.copyNamed(at, file.Path)
		}
	}
}

// copyNamed copies each file or directory. A SKILL.md brings the directory that it is in.
func (g *gatherer) copyNamed(at site, names ...string) {
	for _, name := range names {
		relative, safe := below(".", name)
		if path.Base(relative) == skillFile && path.Dir(relative) != "." {
			relative = path.Dir(relative)
		}
		if safe {
			g.copyTree(at, relative, nil)
		}
	}
}

// copyTree follows a link only while it stays with the spec or the agent, as a stranger's spec could point at a key.
func (g *gatherer) copyTree(at site, relative string, above []fs.FileInfo) {
	source, file := filepath.Join(at.from, relative), path.Join(at.to, relative)
	if _, copied := g.Files[file]; copied || g.bytes > maxImportBytes || g.entries > maxImportEntries {
		return
	}
	skip := func(format string, args ...any) {
		g.Notes = append(g.Notes, Fault{File: file, Text: "not copied: " + fmt.Sprintf(format, args...)})
	}
	info, err := os.Stat(source)
	switch g.entries++; {
	case os.IsNotExist(err) && len(above) == 0:
	case err != nil:
		skip("%v", err)
	case isReserved(file):
		skip("the name has a meaning of its own to git or gitrig")
	case len(above) > 0 && slices.Contains([]string{".env", ".env.local"}, path.Base(file)):
		skip("it usually holds secrets, and the rig's files are committed and backed up; give the seat its variables in `env`, as \"${NAME}\"")
	case !home.Within(at.from, source) && !home.Within(g.root, source):
		skip("it is a link that leads away from the spec and its agents; copy it in yourself if you trust it")
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		skip("it is a link to a directory that holds it")
	case info.IsDir():
		children, err := os.ReadDir(source)
		if err != nil {
			skip("%v", err)
		}
		for _, child := range children {
			g.copyTree(at, path.Join(relative, child.Name()), append(above, info))
		}
	case !info.Mode().IsRegular():
		skip("it is not an ordinary file")
	default:
		if g.bytes += info.Size(); g.bytes > maxImportBytes {
			return
		}
		if data, err := os.ReadFile(source); err != nil {
			skip("%v", err)
		} else {
			g.Files[file] = File{Data: data, Executable: info.Mode()&0o100 != 0}
		}
	}
}

// isReserved reports whether a file at this path would be taken for a setting, or run by the rig.
func isReserved(file string) bool {
	parts := strings.Split(file, "/")
	own := []string{SeatsFile, SettingsFile, SpecFile, BridgeFile, "numbers.json", "environments", "probes", "production", "watchdogs"}
	return indexFold(own, parts[0]) >= 0 || indexFold(parts, ".git") >= 0 || indexFold(parts, ".gitattributes") >= 0
}
