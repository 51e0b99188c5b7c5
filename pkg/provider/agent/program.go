package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"

	"gitrig/pkg/fault"
	"gitrig/pkg/files"
	"gitrig/pkg/provider"
	"gitrig/pkg/text"
)

// Program is an agent's executable.
type Program struct {
	Name    string
	Install string // the command that installs it
}

// Check fails, with the remedy, unless the program is on PATH.
func (p Program) Check() error {
	if _, err := exec.LookPath(p.Name); err != nil {
		return fault.Failed.Errorf("%s is not on PATH: install it with `%s`", p.Name, p.Install)
	}
	return nil
}

// Version returns the number that --version prints.
func (p Program) Version(ctx context.Context, env ...string) (string, error) {
	if err := p.Check(); err != nil {
		return "", err
	}
	out, err := Output(ctx, "/", []string{p.Name, "--version"}, env...)
	for word := range strings.FieldsSeq(string(out)) {
		if err == nil && unicode.IsDigit(rune(word[0])) {
			return word, nil
		}
	}
	return "", fault.Failed.Errorf("`%s --version` gave no version (%v): install it again with `%s`", p.Name, err, p.Install)
}

// Output runs a program away from the terminal and returns what it printed, also when it fails.
func Output(ctx context.Context, dir string, argv []string, env ...string) ([]byte, error) {
	cmd := provider.Command(ctx, dir, argv, env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, nil, nil
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, Quote(string(exit.Stderr)))
	}
	return out, err
}

// Process is an agent that runs on this process's terminal.
type Process struct {
	// Exited is closed once the process has ended.
	Exited chan struct{}
	err    error
	cancel context.CancelFunc
}

// Start runs argv in dir.
func Start(ctx context.Context, dir string, argv []string, env ...string) (*Process, error) {
	ctx, cancel := context.WithCancel(ctx)
	cmd := provider.Command(ctx, dir, argv, env...)
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	process := &Process{Exited: make(chan struct{}), cancel: cancel}
	go func() {
		if err := cmd.Wait(); err != nil {
			process.err = fmt.Errorf("%s ended: %w", argv[0], err)
		}
		close(process.Exited)
	}()
	return process, nil
}

// Stop ends the process if it still runs, and returns how it ended.
func (p *Process) Stop() error {
	p.cancel()
	<-p.Exited
	return p.err
}

// CopySkills makes dir hold these skills and no others. They are copies, so an install changes none under a running agent.
func CopySkills(dir string, skills []provider.Skill) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, skill := range skills {
		err := os.CopyFS(filepath.Join(dir, skill.Name), os.DirFS(skill.Dir))
		if err == nil && skill.Text != "" {
			err = files.Write(filepath.Join(dir, skill.Name, "SKILL.md"), []byte(skill.Text+"\n"), 0o644)
		}
		if err != nil {
			return fmt.Errorf("copying the skill %s: %w", skill.Name, err)
		}
	}
	return nil
}

// ReadUserFile decodes one of the user's own settings files into v. A missing or empty file leaves v as it is.
func ReadUserFile(path string, unmarshal func([]byte, any) error, v any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		data, err = text.Decode(data)
	}
	if err == nil && strings.TrimSpace(string(data)) != "" {
		err = unmarshal(data, v)
	}
	if err != nil {
		return fault.Invalid.Errorf("%s says which account the seat uses, and cannot be read: %w; correct that file", path, err)
	}
	return nil
}

// Stamp changes whenever the file is written, made or removed.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

// Real resolves the links in a path that exists. Agents know directories by that name.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// SimpleCommands splits the project's command lines at their operators, and returns the words of each part that has
// nothing for a shell to expand.
func SimpleCommands(lines []string) [][]string {
	var commands [][]string
	for _, line := range lines {
		if strings.ContainsAny(line, "'\"\\`()#<>") {
			continue
		}
		for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
			if words := strings.Fields(part); len(words) > 0 && !strings.ContainsAny(part, "$*?[{~") {
				commands = append(commands, words)
			}
		}
	}
	return commands
}
