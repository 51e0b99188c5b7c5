package rig

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"gitrig/pkg/files"
	"gitrig/pkg/provider"
)

const layered = `
-- gitrig.yaml --
-- seats.json --
{"seats": [
  {"name": "p-a", "type": "builder", "tier": "light", "provider": "claude", "env": {"ROW": "row"}},
  {"name": "p-B", "type": "other", "tier": "light", "provider": "shell"},
  {"name": "p-c", "type": "other", "tier": "light", "provider": "shell"}
]}
-- rig.yaml --
culture_file: culture.md
env: {RIG: rig, MEMBER: rig, ROW: rig}
startup:
  files: [{path: rig.txt}]
  actions: [{type: send_text, value: last, idempotent: true, phase: after_ready}]
pods:
  - id: p
    startup: {files: [{path: pod.md, delivery_hint: send_text, applies_on: [restore]}, {path: absent.md, required: false}]}
    edges: [{kind: spawned_by, from: a, to: b}, {kind: delegates_to, from: c, to: a}, {kind: can_observe, from: a, to: c}]
    members:
      - id: a
        agent_ref: local:own
        profile: main
        env: {MEMBER: member}
        startup:
          files: [{path: member.md}, {path: extra/SKILL.md}]
          actions: [{type: slash_command, value: /once, idempotent: false}]
      - {id: b, agent_ref: "builtin:terminal"}
      - {id: c, agent_ref: "builtin:terminal"}
-- own/agent.yaml --
name: own
imports: [{ref: "local:../kit"}]
resources:
  guidance: [{id: role, path: role.md}, {id: unused, path: unused.md}]
startup: {files: [{path: role.md}, {path: hello.md, delivery_hint: send_text}]}
profiles:
  main:
    uses: {guidance: [role, "kit:role"], skills: [tool, by-name]}
-- kit/agent.yaml --
name: kit
resources:
  guidance: [{id: role, path: role.md}]
  skills: [{id: tool, path: tool}]
-- culture.md --
culture
-- rig.txt --
rig text
-- pod.md --
pod text
-- member.md --
member guidance
-- own/role.md --
own role
-- own/hello.md --
hello
-- own/unused.md --
unused
-- kit/role.md --
kit role
-- kit/tool/SKILL.md --
---
name: tool
description: d
---
-- skills/folder/SKILL.md --
---
name: by-name
description: d
---
-- extra/SKILL.md --
---
name: extra
description: d
---
`

func plant(t *testing.T, archive string) *Rig {
	t.Helper()
	dir := t.TempDir()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		if err := files.Write(filepath.Join(dir, f.Name), f.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestBriefTakesEveryLayer(t *testing.T) {
	r := plant(t, layered)
	if faults, _ := r.Review(); len(faults) > 0 {
		t.Fatal(faults)
	}
	b, err := r.Brief(r.Seats[0])
	if err != nil {
		t.Fatal(err)
	}
	var skills []string
	for _, s := range b.Skills {
		skills = append(skills, s.Name+" "+strings.TrimPrefix(s.Dir, r.path))
	}
	for what, pair := range map[string][2][]string{
		"guidance": {strings.Split(b.Guidance, "\n\n")[1:], {"culture", "own role", "kit role", "member guidance"}},
		"skills":   {skills, {"tool /kit/tool", "by-name /skills/folder", "extra /extra"}},
		"start-up": {b.Startup, {"hello", "rig text", "/once", "last"}},
		"resume":   {b.Resume, {"hello", "rig text", "pod text", "last"}},
		"after":    {b.After, {"p-B", "p-c"}},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("%s is %q, want %q", what, pair[0], pair[1])
		}
	}
	if want := map[string]string{"RIG": "rig", "MEMBER": "member", "ROW": "row"}; !maps.Equal(b.Env, want) {
		t.Errorf("variables are %v", b.Env)
	}
	if shell, err := r.Brief(r.Seats[1]); err != nil || len(shell.Startup)+len(shell.Resume) > 0 || shell.Env["RIG"] != "rig" {
		t.Errorf("a shell seat got %+v, %v", shell, err)
	}
}

func TestFixedWordsMatchInAnyLetterCase(t *testing.T) {
	shouted := layered
	for _, word := range []string{"send_text", "after_ready", "restore", "spawned_by", "delegates_to", "slash_command"} {
		shouted = strings.ReplaceAll(shouted, word, strings.ToUpper(word))
	}
	plain, loud := plant(t, layered), plant(t, shouted)
	want, _ := plain.Brief(plain.Seats[0])
	got, _ := loud.Brief(loud.Seats[0])
	if !slices.Equal(got.Startup, want.Startup) || !slices.Equal(got.Resume, want.Resume) || !slices.Equal(got.After, want.After) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if _, notes := plant(t, strings.Replace(layered, "[restore]", "[resume]", 1)).Review(); !strings.Contains(notes.String(), `"resume" is not acted on`) {
		t.Errorf("a mistyped word has the notes %q", notes)
	}
}

func TestDigestFollowsOnlyWhatTheSeatReads(t *testing.T) {
	digest := func(more string) string {
		r := plant(t, layered+more)
		b, _ := r.Brief(r.Seats[0])
		return b.Digest
	}
	for file, read := range map[string]bool{"kit/role.md": true, "kit/tool/helper.sh": true, "own/unused.md": false} {
		if changed := digest("-- "+file+" --\nother\n") != digest(""); changed != read {
			t.Errorf("a change to %s changed the digest: %t", file, changed)
		}
	}
}

func TestReviewFaults(t *testing.T) {
	for change, want := range map[[2]string]string{
		{`"provider": "claude"`, `"provider": "command", "command": ["sh", "~/fix.sh"]`}: "its ~ stands for nothing",
		{"name: tool", "Name: tool"}:                    "in lower case",
		{"can_observe", "delegates_to"}:                 "form a cycle",
		{"from: c", "from: d"}:                          "p.d to p.a names a member that does not exist",
		{"path: rig.txt", "path: ../rig.txt"}:           "leads out of the rig",
		{"local:own", "path:/own"}:                      "is not in the rig",
		{", required: false", ""}:                       "absent.md: the file is missing",
		{`../kit"}`, `../kit", version: "2"}`}:          "make the two agree",
		{"MEMBER: member", "GITRIG_SEAT: someone-else"}: "sets the GITRIG_ variables itself",
	} {
		if faults, _ := plant(t, strings.Replace(layered, change[0], change[1], 1)).Review(); !strings.Contains(faults.String(), want) {
			t.Errorf("with %q the faults are %q, want %q", change[1], faults, want)
		}
	}
}

const plugged = `
-- gitrig.yaml --
-- seats.json --
{"seats": [
  {"name": "p-a", "type": "builder", "tier": "light", "provider": "claude"},
  {"name": "p-b", "type": "reviewer", "tier": "light", "provider": "codex"}
]}
-- rig.yaml --
startup:
  actions:
    - {type: slash_command, value: "/kit:greet the crew"}
    - {type: slash_command, value: /tidy the shed}
    - {type: slash_command, value: /rename boss}
    - {type: slash_command, value: /deploy}
pods:
  - id: p
    members: [{id: a, agent_ref: "local:own", profile: main}, {id: b, agent_ref: "local:own", profile: main}]
-- own/agent.yaml --
name: own
resources:
  subagents: [{id: scout, path: scout.md}]
  plugins:
    - {id: kit, source: {kind: local, path: kit}}
    - {id: far, source: {kind: local, path: ../../far}}
profiles:
  main:
    uses: {subagents: [scout, nobody], plugins: [kit, far]}
-- own/scout.md --
own scout
-- own/kit/agents/scout.md --
kit scout
-- own/kit/commands/greet.md --
---
description: d
---
Greet $ARGUMENTS.
-- own/kit/skills/tidy/SKILL.md --
---
name: tidy
description: d
---
`

func TestBriefTakesTheTextOfPluginsAndNamesTheRest(t *testing.T) {
	r := plant(t, plugged)
	for i, subagents := range [][]provider.Subagent{{{Name: "scout", Definition: "own scout"}, {Name: "scout-2", Definition: "kit scout"}}, nil} {
		b, err := r.Brief(r.Seats[i])
		if err != nil || !slices.Equal(b.Subagents, subagents) || len(b.Skills) != 1 || b.Skills[0].Name != "tidy" {
			t.Errorf("%s has %v and %v (%v)", r.Seats[i].Name, b.Subagents, b.Skills, err)
		}
		if want := []string{"Greet the crew.", "Use your skill `tidy` now. the shed", "/deploy"}; !slices.Equal(b.Startup, want) {
			t.Errorf("%s starts with %q, want %q", r.Seats[i].Name, b.Startup, want)
		}
	}
	faults, notes := r.Review()
	for _, want := range []string{"/rename is built into", "/deploy is no skill", `"nobody" among their subagents`, `"../../far" is no directory`, "hooks and servers do not run", "in a codex seat"} {
		if len(faults) > 0 || !strings.Contains(notes.String(), want) {
			t.Errorf("want no fault and the note %q, got:\n%s\n%s", want, faults, notes)
		}
	}
}
