package rig

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gitrig/pkg/provider"
)

func (b *briefing) addStartup(at Place, dir string, block startup) {
	for i, file := range block.Files {
		here, problems := at.At("files", i), &b.blocking
		if file.Required != nil && !*file.Required {
			problems = &b.notes
		}
		b.noteUnknown(here.At("applies_on"), file.AppliesOn, onFreshStart, onRestore)
		hint := cmp.Or(file.Hint, "auto")
		switch markdown := strings.EqualFold(path.Ext(file.Path), ".md"); {
		case file.Path == "":
			b.notes = append(b.notes, here.fault("not acted on: only a file with a path can be delivered"))
		case path.Base(file.Path) == skillFile && (hint == "auto" || hint == "skill_install"):
			b.addSkill(here, "", dir, file.Path, problems)
		case hint == "guidance_merge" || hint == "skill_install" || hint == "auto" && markdown:
			b.merge(here, dir, file.Path, problems)
		default:
			if hint != "auto" && hint != "send_text" {
				b.lacking = append(b.lacking, here.At("delivery_hint").fault("%q is unknown, so the file is sent as a message: write auto, guidance_merge, skill_install or send_text", hint))
			}
			if _, text, ok := b.read(here, dir, file.Path, problems); ok {
				b.send(text, file.AppliesOn)
			}
		}
	}
	for i, action := range block.Actions {
		appliesOn := action.AppliesOn
		if !action.Idempotent && len(appliesOn) == 0 {
			appliesOn = []Word{onFreshStart}
		}
		here, send := at.At("actions", i), func() { b.send(action.Value, appliesOn) }
		b.noteUnknown(here.At("applies_on"), appliesOn, onFreshStart, onRestore)
		b.noteUnknown(here.At("phase"), []Word{cmp.Or(action.Phase, "after_files")}, "after_files", "after_ready")
		if action.Type == "slash_command" {
			send = func() { b.runCommand(here, action.Value, appliesOn) }
		}
		switch {
		case action.Type != "send_text" && action.Type != "slash_command":
			b.notes = append(b.notes, here.fault("not acted on: %s is not text for the agent", cmp.Or(action.Type, "an action with no type")))
		case action.Phase == "after_ready":
			b.last = append(b.last, send)
		default:
			b.late = append(b.late, send)
		}
	}
}

const (
	onFreshStart = "fresh_start"
	onRestore    = "restore"
)

func (b *briefing) noteUnknown(at Place, words []Word, one, other Word) {
	for _, word := range words {
		if word != one && word != other {
			b.notes = append(b.notes, at.fault("%q is not acted on: write %s or %s", word, one, other))
		}
	}
}

func (b *briefing) send(text string, appliesOn []Word) {
	if strings.TrimSpace(text) == "" {
		return
	}
	if len(appliesOn) == 0 || slices.Contains(appliesOn, onFreshStart) {
		b.Startup = append(b.Startup, text)
	}
	if len(appliesOn) == 0 || slices.Contains(appliesOn, onRestore) {
		b.Resume = append(b.Resume, text)
	}
}

// runCommand does by a message what typing a slash command would, as nothing is ever typed into a seat.
func (b *briefing) runCommand(at Place, line string, appliesOn []Word) {
	word, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
	word, arguments = strings.TrimPrefix(word, "/"), strings.TrimSpace(arguments)
	name := word[strings.LastIndexByte(word, ':')+1:]
	const builtIn = "add-dir agents clear compact config context cost effort exit fast hooks login logout mcp memory model new " +
		"output-style permissions plan plugin quit remote-control rename resume status statusline theme usage vim"
	switch prompt, known := b.commands[name]; {
	case known && strings.Contains(prompt, "$ARGUMENTS"):
		b.send(strings.ReplaceAll(prompt, "$ARGUMENTS", arguments), appliesOn)
	case known:
		b.send(strings.TrimSpace(prompt+"\n\n"+arguments), appliesOn)
	case slices.ContainsFunc(b.Skills, func(s provider.Skill) bool { return s.Name == name }):
		b.send(strings.TrimSpace("Use your skill `"+name+"` now. "+arguments), appliesOn)
	case slices.Contains(strings.Fields(builtIn), word):
		b.notes = append(b.notes, at.fault("not acted on: /%s is built into the agent and would have to be typed; a seat's name and model come from its row", word))
	default:
		b.notes = append(b.notes, at.fault("/%s is no skill or command of the seat's, so it is sent as a message: the agent can act on one that the project defines", word))
		b.send(line, appliesOn)
	}
}
