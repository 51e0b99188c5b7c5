package rig

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitrig/pkg/provider"
)

// use delivers the resource that a profile names: its agent's own, else an import's, else one in the rig's skills/.
func (b *briefing) use(at Place, kind, id string, own *agent, imports []*agent) {
	owners := append([]*agent{own}, imports...)
	namespace, bare, qualified := strings.Cut(id, ":")
	if qualified {
		owners = slices.DeleteFunc(owners, func(a *agent) bool { return a.Name != namespace })
	} else {
		bare = id
	}
	position := func(a *agent) int {
		return slices.IndexFunc(a.Resources.of(kind), func(r resource) bool { return r.ID == bare })
	}
	if owners = slices.DeleteFunc(owners, func(a *agent) bool { return position(a) < 0 }); len(owners) == 0 {
		if kind == guidanceKind {
			b.lacking = append(b.lacking, at.fault("no guidance is called %q: declare it under resources, or remove it here", id))
		} else if kind != skillKind {
			b.notes = append(b.notes, at.fault("not acted on: neither the agent nor its imports have %q among their %s", id, kind))
		} else if dir, ok := b.shelf.undeclaredSkill(b.rig.Dir, id); ok {
			b.addSkill(at, id, ".", dir, &b.lacking)
		} else {
			b.lacking = append(b.lacking, at.fault("the skill %q is missing: add skills/%s/%s, or remove it here", id, bare, skillFile))
		}
		return
	}
	owner := owners[0]
	if owner != own && len(owners) > 1 {
		b.lacking = append(b.lacking, at.fault("%s and %s both offer %q, and the first is used: write %s:%s", owner.Name, owners[1].Name, bare, owner.Name, bare))
	}
	declared, found := owner.doc.At("resources", kind, position(owner)), owner.Resources.of(kind)[position(owner)]
	switch kind {
	case skillKind:
		b.addSkill(declared.At("path"), bare, owner.dir, found.Path, &b.lacking)
	case subagentKind:
		b.addSubagent(declared.At("path"), bare, owner.dir, found.Path)
	case pluginKind:
		b.addPlugin(declared.At("source", "path"), owner.dir, found.Source.Path)
	default:
		b.merge(declared.At("path"), owner.dir, found.Path, &b.lacking)
	}
}

func (b *briefing) addSkill(at Place, name, dir, relative string, problems *Faults) {
	file, plain, ok := b.read(at, dir, path.Join(strings.TrimSuffix(relative, skillFile), skillFile), problems)
	if !ok {
		return
	}
	found := b.shelf.skill(b.rig.Dir, path.Dir(file))
	if found.err != nil {
		*problems = append(*problems, at.fault("%v", found.err))
		return
	}
	// A skill that the agent passes over stops no seat.
	if problems == &b.blocking {
		problems = &b.lacking
	}
	*problems = append(*problems, found.faults...)
	added := provider.Skill{
		Name: Slug(cmp.Or(name, found.name, path.Base(path.Dir(file))), "skill"),
		Dir:  filepath.Join(cmp.Or(b.rig.path, b.rig.Dir), path.Dir(file)),
		Text: plain,
	}
	taken := map[string]bool{}
	for _, s := range b.Skills {
		if s.Dir == added.Dir {
			return
		}
		taken[strings.ToLower(s.Name)] = true
	}
	added.Name = unusedName(added.Name, taken)
	b.Skills, b.digests = append(b.Skills, added), append(b.digests, added.Name, found.digest)
}

// addSubagent gives Claude Code a subagent. A seat can do without one, so what is wrong is only a note.
func (b *briefing) addSubagent(at Place, name, dir, relative string) {
	if b.seat.Provider != Claude {
		b.notes = append(b.notes, at.fault("not acted on in a %s seat: only Claude Code takes subagents", b.seat.Provider))
		return
	}
	_, definition, ok := b.read(at, dir, relative, &b.notes)
	added := provider.Subagent{Name: Slug(name, "subagent"), Definition: definition}
	if !ok || slices.Contains(b.Subagents, added) {
		return
	}
	added.Name = unusedName(added.Name, b.subagentNames)
	b.Subagents, b.digests = append(b.Subagents, added), append(b.digests, added.Name, definition)
}

// addPlugin takes from a plugin what is only text: its skills, its subagents, and its commands for start-up actions.
func (b *briefing) addPlugin(at Place, dir, relative string) {
	root, safe := below(dir, relative)
	list := func(part string) (names []string) {
		// A plugin need not have each part.
		found, _ := os.ReadDir(filepath.Join(b.rig.Dir, root, part))
		for _, entry := range found {
			if entry.IsDir() == (part == skillsDir) && (entry.IsDir() || path.Ext(entry.Name()) == ".md") {
				names = append(names, entry.Name())
			}
		}
		return names
	}
	if !safe || len(list(skillsDir))+len(list(subagentsDir))+len(list(commandsDir)) == 0 {
		b.notes = append(b.notes, at.fault("not acted on: %q is no directory in %s with skills, agents or commands, which are all that gitrig takes from a plugin", relative, describeDir(dir)))
		return
	}
	b.notes = append(b.notes, at.fault("only a plugin's skills and subagents take effect, and its commands as start-up actions: its hooks and servers do not run"))
	for _, name := range list(skillsDir) {
		b.addSkill(at, name, root, path.Join(skillsDir, name), &b.notes)
	}
	for _, name := range list(subagentsDir) {
		b.addSubagent(at, strings.TrimSuffix(name, ".md"), root, path.Join(subagentsDir, name))
	}
	for _, name := range list(commandsDir) {
		if _, prompt, ok := b.read(at, root, path.Join(commandsDir, name), &b.notes); ok {
			_, b.commands[strings.TrimSuffix(name, ".md")] = frontMatter(prompt)
		}
	}
}
