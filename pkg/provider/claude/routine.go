package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gitrig/pkg/provider"
	"gitrig/pkg/provider/agent"
)

// Claude Code allows these by itself when it can see that their paths are in the clone.
const (
	readers = "cat head tail wc ls grep rg sort uniq cut tr cmp stat file du basename dirname realpath readlink echo pwd date which read [ :"
	writers = "cd rm rmdir mv cp mkdir touch"
)

// routine judges one command line. Claude Code asks about any loop, variable or change of directory, even when each
// program in the line is allowed. Those prompts would come every few minutes, so the seat answers them itself.
type routine struct {
	launch provider.Launch
	dir    string
	moved  bool // a cd has made dir uncertain, though it is still one of the seat's own
}

// isRoutine reports whether line is one of the project's own, or each command in it would be allowed alone and names
// only the seat's files.
func isRoutine(launch provider.Launch, dir, line string) bool {
	if slices.ContainsFunc(launch.Allowed, func(allowed string) bool { return strings.TrimSpace(allowed) == strings.TrimSpace(line) }) {
		return true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	r := routine{launch: launch, dir: dir}
	ok := r.within(".", true)
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			ok = ok && r.call(node.Args)
		case *syntax.Redirect:
			ok = ok && r.redirect(node)
		case *syntax.FuncDecl:
			ok = false
		}
		return ok
	})
	return ok
}

func among(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (r *routine) call(words []*syntax.Word) bool {
	if len(words) == 0 {
		return true
	}
	var args []string
	for _, word := range words {
		arg, _ := spell(word)
		args = append(args, arg)
	}
	name, known := spell(words[0])
	switch {
	case !known:
		return false
	case among(buildTools, name) || slices.ContainsFunc(agent.SimpleCommands(r.launch.Allowed), func(allowed []string) bool {
		return len(args) >= len(allowed) && slices.Equal(args[:len(allowed)], allowed)
	}):
		return true
	case among(readers, name):
		return !slices.ContainsFunc(args[1:], func(arg string) bool { return name != "echo" && !r.within(arg, false) })
	case among(writers, name):
		ok := len(words) > 1 && !slices.ContainsFunc(words[1:], func(word *syntax.Word) bool { return !r.writes(word) })
		r.moved = r.moved || name == "cd"
		return ok
	default:
		return strings.Contains(name, "/") && r.within(name, true)
	}
}

func (r *routine) redirect(redirect *syntax.Redirect) bool {
	switch target, _ := spell(redirect.Word); redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return true
	case syntax.RdrIn:
		return r.within(target, false)
	default:
		return r.writes(redirect.Word)
	}
}

func (r *routine) writes(word *syntax.Word) bool {
	path, known := spell(word)
	// An option can carry a path, as in --target-directory=/etc; "cd -" leads anywhere; braces spell other paths.
	option := strings.HasPrefix(path, "-") && (path == "-" || strings.ContainsAny(path, "/.~"))
	return known && !option && !strings.Contains(path, "{") && r.within(path, true)
}

// within reports whether a path is in one of the seat's directories, outside the files that steer git and Claude Code.
func (r *routine) within(path string, write bool) bool {
	parts := strings.Split(path, "/")
	if strings.HasPrefix(path, "~") || r.moved && slices.Contains(parts, "..") ||
		write && (slices.Contains(parts, ".git") || slices.Contains(parts, ".claude")) {
		return false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	roots := append(editable(r.launch), r.launch.Dir, os.DevNull)
	if !write {
		roots = append(roots, readable(r.launch)...)
	}
	return slices.ContainsFunc(roots, func(root string) bool {
		relative, err := filepath.Rel(agent.Real(root), resolve(path))
		return err == nil && filepath.IsLocal(relative)
	})
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// spell returns a word without its quotes, and whether that is all of it. $HOME is spelled "~", and other expansions "x".
func spell(word *syntax.Word) (spelled string, known bool) {
	var out strings.Builder
	known = true
	var add func([]syntax.WordPart)
	add = func(parts []syntax.WordPart) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				out.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			case *syntax.SglQuoted:
				out.WriteString(part.Value)
				known = known && !part.Dollar
			case *syntax.DblQuoted:
				add(part.Parts)
			default:
				known = false
				if variable, ok := part.(*syntax.ParamExp); ok && variable.Param != nil && variable.Param.Value == "HOME" {
					out.WriteString("~")
				} else {
					out.WriteString("x")
				}
			}
		}
	}
	add(word.Parts)
	return out.String(), known
}
