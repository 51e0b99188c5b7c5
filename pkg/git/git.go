// Package git runs the git program, which does all the work in projects and in work trees.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitrig/pkg/text"
)

// Repo is a repository, bare or with a work tree.
type Repo struct {
	Dir string
	// Env adds to the environment of each command.
	Env []string
	// Confine, if set, rewrites each command before it starts, so that a clone's own hooks and config
	// get no more than the seat that could write them.
	Confine func(*exec.Cmd) error
}

// At returns the repository whose top directory is dir.
func At(dir string) Repo { return Repo{Dir: dir} }

// Error is a git command that ran and failed.
type Error struct {
	Args   []string
	Code   int
	Stdout string
	Stderr string
}

func (e *Error) Error() string {
	detail := strings.TrimSpace(e.Stderr)
	if detail == "" {
		detail = fmt.Sprintf("exit status %d", e.Code)
	}
	return fmt.Sprintf("git %s: %s", verb(e.Args), detail)
}

// verb leaves out the arguments, since a URL among them can hold a password.
func verb(args []string) string {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") && (i == 0 || args[i-1] != "-c") {
			return arg
		}
	}
	return ""
}

// ExitCode returns git's exit status from an error of this package, or -1 if git did not run to its end.
func ExitCode(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return -1
}

// redirecting holds the variables by which a calling hook or shell would point git at another repository.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_QUARANTINE_PATH",
}

// standard puts back git's defaults where a user's own setting would change the output that gitrig reads, or close
// the rig's own repositories to it.
var standard = []string{
	"-c", "color.ui=never", "-c", "log.showSignature=false", "-c", "i18n.logOutputEncoding=UTF-8",
	"-c", "safe.bareRepository=all", "-c", "protocol.file.allow=user",
}

// Command prepares git to run in the repository. It never prompts, takes no optional locks, and
// fails instead of finding an enclosing repository when this one has vanished.
func (r Repo) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(standard, args)...)
	cmd.Dir = r.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(redirecting, name)
	})
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
		// The rig syncs, unlocks and looks for refs as files, whichever format the user prefers for their own repositories.
		"GIT_DEFAULT_REF_FORMAT=files",
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(r.Dir))
	cmd.Env = append(cmd.Env, r.Env...)
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	if r.Confine != nil {
		return cmd, r.Confine(cmd)
	}
	return cmd, nil
}

// Output runs git with the given input, which may be nil, and returns all that it printed.
func (r Repo) Output(ctx context.Context, input io.Reader, args ...string) (string, error) {
	cmd, err := r.Command(ctx, args...)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &stdout, &stderr
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return stdout.String(), &Error{Args: args, Code: exit.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	}
	// A helper that git left running, such as a shared SSH connection, may keep the pipes open.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("git %s in %s: %w", verb(args), r.Dir, errors.Join(err, ctx.Err()))
	}
	return stdout.String(), nil
}

// Run runs git and returns its output without the final newline.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Output(ctx, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Do runs git for its effect.
func (r Repo) Do(ctx context.Context, args ...string) error {
	_, err := r.Output(ctx, nil, args...)
	return err
}

// Test runs a git command that answers yes with status 0 and no with status 1.
func (r Repo) Test(ctx context.Context, args ...string) (bool, error) {
	err := r.Do(ctx, args...)
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// Resolve returns the id of the commit that rev names, or "" if it names none.
func (r Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, err := r.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if ExitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// Contains reports whether commit is tip or one of its ancestors.
func (r Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	return r.Test(ctx, "merge-base", "--is-ancestor", commit, tip)
}

// Fields splits what git prints under -z.
func Fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// Short abbreviates a commit id for people.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// AuthorName makes an actor's name fit to stand in a commit.
func AuthorName(actor string) string {
	return cmp.Or(text.Line(strings.NewReplacer("<", " ", ">", " ").Replace(actor)), "gitrig")
}

// Synced returns the options with which git syncs its objects and refs, so that a power cut leaves them whole.
// After `clone` they become the new repository's settings.
func Synced() []string {
	return []string{"-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=batch"}
}
